"""The endpoints that clients call without a browser: /token, /revoke and /register."""

from collections.abc import Callable
from dataclasses import dataclass

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.base import invalid_error_characters
from authlib.oauth2.rfc6749 import InvalidGrantError
from sqlalchemy import Connection as Transaction

from oauth.clients.metadata import Metadata
from oauth.clients.registration import register
from oauth.clients.resolver import ClientResolver
from oauth.connections import Connections
from oauth.errors import BadClient, RateLimited
from oauth.grants import code, credentials
from oauth.grants.exchange import Exchange, Prepared
from oauth.grants.form import Form
from oauth.grants.protocol import OneRequest, Reply
from oauth.grants.refresh import Refresh
from oauth.grants.revocation import Revocation
from oauth.issuer import GRANT_TYPES, Issuer
from oauth.ports import Clock, Database, RateLimit, Targets
from oauth.tokens.refresh import RefreshTokens
from oauth.tokens.signing_keys import SigningKeys


@dataclass(frozen=True)
class Call:
    body: bytes
    authorization: str
    address: str


@dataclass(frozen=True)
class Limits:
    registrations: RateLimit
    refreshes: RateLimit
    failures: RateLimit


@dataclass(frozen=True)
class Endpoints:
    issuer: Issuer
    database: Database
    resolver: ClientResolver
    connections: Connections
    keys: SigningKeys
    refresh_tokens: RefreshTokens
    targets: Targets
    limits: Limits
    clock: Clock

    async def token(self, call: Call) -> Reply:
        return await self._answer(call, _issue_tokens)

    async def revoke(self, call: Call) -> Reply:
        return await self._answer(call, _revoke_token)

    async def register(self, body: bytes) -> Reply:
        if wait := self.limits.registrations.hit():
            raise RateLimited(wait)
        try:
            registered = await register(self.issuer, self.resolver.clients, Metadata.parse(body))
        except BadClient as error:
            unsafe = invalid_error_characters(str(error))
            description = "".join(char for char in str(error) if char not in unsafe)
            return Reply(400, {"error": error.code, "error_description": description})
        return Reply(201, registered)

    async def _answer(self, call: Call, respond: Callable[[Exchange, Form], Reply]) -> Reply:
        form = Form(self.issuer, call.body.decode(errors="replace"), call.authorization)
        try:
            reply = await self._exchange(form, respond)
        except OAuth2Error as error:
            reply = OneRequest(self.issuer, None).handle_error_response(form, error)
        # Hosted assistants share addresses, so an address's failures never hold up a success.
        if reply.status >= 400 and (wait := self.limits.failures.hit(call.address)):
            raise RateLimited(wait)
        return reply

    async def _exchange(self, form: Form, respond: Callable[[Exchange, Form], Reply]) -> Reply:
        form.check_no_repeats()
        form.check_resource()
        presented = credentials.presented(form)
        client = await self.resolver.for_tokens(presented.client_id)
        if client and presented.method == "private_key_jwt":
            client = await self.resolver.with_keys(client, presented.key_id)
        prepared = Prepared(
            self.issuer,
            presented,
            client,
            await self.keys.valid(),
            self.refresh_tokens,
            self.limits.refreshes,
            int(self.clock()),
        )

        def run(transaction: Transaction) -> tuple[Reply, Exchange]:
            exchange = Exchange(transaction, prepared)
            reply = respond(exchange, form)
            # A refusal uses nothing up, and a client that nobody consented to stores nothing.
            if reply.status == 200 and client and client.used:
                exchange.assertion.use_up()
            return reply, exchange

        async with self.database.write() as transaction:
            reply, exchange = await transaction.run_sync(run)
            # Raised inside the transaction, so that the refusal uses nothing up.
            if exchange.issued_to and not await self.targets.stands(exchange.issued_to.subject):
                raise InvalidGrantError("The person who made this connection has lost access.")
        if exchange.changed_connection:
            self.connections.forget_cached()
        return reply


def _issue_tokens(exchange: Exchange, form: Form) -> Reply:
    if not form.payload.grant_type:
        raise OAuth2Error("Send a form-encoded body with a grant_type.", error="invalid_request")
    if form.payload.grant_type not in GRANT_TYPES:
        raise OAuth2Error(
            "Use authorization_code or refresh_token.", error="unsupported_grant_type"
        )
    exchange.register_grant(code.CodeRedemption, [code.S256Only()])
    exchange.register_grant(Refresh)
    return exchange.create_token_response(form)


def _revoke_token(exchange: Exchange, form: Form) -> Reply:
    exchange.register_endpoint(Revocation(exchange))
    return exchange.create_endpoint_response(Revocation.ENDPOINT_NAME, form)
