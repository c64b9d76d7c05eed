"""The guarded client, for every URL that someone other than the operator chose."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network
from pathlib import Path

import httpx

from center.compatibility.http_clients import library_of
from gateway.errors import BadSettings

TIMEOUT = 4.0  # Claude allows an OAuth call 10 s, and one may need a document and its keys.
_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
# Special-use ranges that some supported versions of Python call global.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20")))


def is_public(address: str) -> bool:
    """Say whether an address is public (RFC 6890), judging IPv4 inside IPv6 as IPv4."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = ip_address(ip.packed[-4:])
        elif ip not in _IPV6_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _SPECIAL)


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


@cache  # Loading the system's authorities is slow.
def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise BadSettings("OUTBOUND_CA_FILE: must be a readable PEM file") from error
    return context


def unshared_transport(tls: ssl.SSLContext) -> httpx.AsyncBaseTransport:
    # A pool is keyed by address, so a kept connection could serve a name it was not verified for.
    return httpx.AsyncHTTPTransport(verify=tls, limits=httpx.Limits(max_keepalive_connections=0))


@dataclass(frozen=True)
class GuardedClient:
    """Sends https requests to public addresses only, with no redirects and bounded time and size.

    Every failure is a ConnectionError, whose message is safe to show to a stranger.
    """

    transport: httpx.AsyncBaseTransport
    exempt_hosts: Collection[str] = ()
    resolve: Callable[[str, int], Awaitable[list[str]]] = resolve

    async def get(self, url: str, max_bytes: int) -> tuple[bytes, Mapping[str, str]]:
        async with self._request("GET", url, {"accept": "application/json"}) as response:
            if response.status_code != 200:
                raise _Refused(f"its server answered {response.status_code}")
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > max_bytes:
                    raise _Refused(f"it is larger than {max_bytes // 1024} KiB")
            return bytes(body), response.headers

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        """Post `body` and return the status. The reply's body is never read."""
        async with self._request("POST", url, headers, body) as response:
            return response.status_code

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx.Response]:
        library = library_of(self.transport)
        try:
            async with asyncio.timeout(TIMEOUT):
                response = await self._send(method, library.URL(url), headers, body)
                try:
                    yield response
                finally:
                    await response.aclose()
        except _Refused:
            raise
        except TimeoutError as error:
            raise _Refused("its server took too long") from error
        except (library.HTTPError, library.InvalidURL, OSError, ValueError, OverflowError) as error:
            raise _Refused(_UNREACHABLE) from error

    async def _send(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], body: bytes | None
    ) -> httpx.Response:
        if url.scheme != "https" or url.userinfo or not url.host:
            raise _Refused("it is not a plain https URL")
        host = url.raw_host.decode()
        addresses = await self.resolve(host, url.port or 443)
        if host not in self.exempt_hosts and not all(map(is_public, addresses)):
            raise _Refused(_UNREACHABLE)
        ours = {
            "host": url.netloc.decode(),
            "user-agent": "Memories",
            "accept-encoding": "identity",
        }
        library = library_of(self.transport)
        for address in addresses:
            # Connecting to the address that was checked leaves DNS no second chance to lie.
            request = library.Request(
                method,
                url.copy_with(host=address),
                headers={**headers, **ours},
                content=body,
                extensions={"sni_hostname": host, "timeout": {"connect": TIMEOUT / 2}},
            )
            try:
                return await self.transport.handle_async_request(request)
            except (library.ConnectError, library.ConnectTimeout):
                continue
        raise _Refused(_UNREACHABLE)


class _Refused(ConnectionError):
    pass


# The same for a private name as for an unknown one, so that nobody can map the private network.
_UNREACHABLE = "its host has no public address that answers with a valid certificate"
