"""Finds a request's client, fetching its document and keys before any transaction opens."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from oauth.clients import documents
from oauth.clients.metadata import MAX_BYTES, public_key_set
from oauth.clients.model import Client
from oauth.clients.store import Clients
from oauth.errors import BadClient, RateLimited
from oauth.issuer import Issuer
from oauth.ports import Fetcher, RateLimit

_MAX_KEY_SET_BYTES = 32 * 1024
_Fetched = tuple[bytes, Mapping[str, str]]


@dataclass(frozen=True)
class ClientResolver:
    issuer: Issuer
    clients: Clients
    fetcher: Fetcher
    fetches: RateLimit
    """For all strangers together, and for each used client by itself."""
    refetches: RateLimit
    """Per URL, where a stored copy will do: a host that is down must not slow every refresh."""
    _under_way: dict[str, asyncio.Future[_Fetched]] = field(default_factory=dict)

    async def for_authorization(self, client_id: str) -> Client:
        """Find the client for a new consent, which needs a current document (CIMD §4.3)."""
        client = await self.clients.find(client_id)
        if client and not self._is_stale(client):
            return client
        if not self.issuer.cimd or not documents.is_document_url(client_id):
            raise BadClient(
                "This server does not know the client. Remove the connector and add it again."
            )
        return await self._fetch_document(client_id, client)

    async def for_tokens(self, client_id: str) -> Client | None:
        """Find the client for a token request, from the last good copy if its document is down."""
        client = await self.clients.find(client_id)
        if client and self._is_stale(client) and not self.refetches.hit(client_id):
            with suppress(BadClient, RateLimited):
                return await self._fetch_document(client_id, client)
        return client

    async def with_keys(self, client: Client, key_id: object) -> Client:
        """Refetch a key set that is stale, or that lacks the key which an assertion names."""
        url, keys, now = client.jwks_uri, client.get_jwks(), int(self.clients.clock())
        has_key = keys is not None and (not key_id or any(key.kid == key_id for key in keys))
        if url is None or (has_key and now < client.jwks_fresh_until):
            return client
        if keys and url not in self._under_way and self.refetches.hit(url):
            return client
        with suppress(BadClient):
            body, headers = await self._fetch(url, _MAX_KEY_SET_BYTES, client)
            fresh_until = now + documents.cache_seconds(headers)
            client = replace(client, jwks=public_key_set(body), jwks_fresh_until=fresh_until)
            await self.clients.save_keys(client)
        return client

    def _is_stale(self, client: Client) -> bool:
        expired = client.fresh_until <= self.clients.clock()
        return client.origin == "cimd" and self.issuer.cimd and expired

    async def _fetch_document(self, url: str, known: Client | None) -> Client:
        body, headers = await self._fetch(url, MAX_BYTES, known)
        now = int(self.clients.clock())
        client = documents.described_client(url, body, self.issuer.app_schemes, now)
        client = replace(client, fresh_until=now + documents.cache_seconds(headers))
        if known and known.used:
            client = replace(client, used=True, created_at=known.created_at)
        if known and client.jwks_uri and client.jwks_uri == known.jwks_uri:
            client = replace(client, jwks=known.jwks, jwks_fresh_until=known.jwks_fresh_until)
        await self.clients.save(client)
        return client

    async def _fetch(self, url: str, max_bytes: int, known: Client | None) -> _Fetched:
        """Fetch a URL. Parallel requests share one fetch."""
        if url not in self._under_way:
            if wait := self.fetches.hit(known.id if known and known.used else ""):
                raise RateLimited(wait)
            self._under_way[url] = asyncio.ensure_future(self.fetcher.get(url, max_bytes))
            self._under_way[url].add_done_callback(lambda _: self._under_way.pop(url))
        try:
            return await asyncio.shield(self._under_way[url])
        except ConnectionError as error:
            raise BadClient(
                "The client's metadata could not be fetched: {reason}.", reason=error
            ) from error
