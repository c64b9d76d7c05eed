"""From a client's authorization request, through a person's decision, to a code."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import cast

from authlib.oauth2 import OAuth2Error
from sqlalchemy import insert, update

from oauth import scopes, tables
from oauth.clients import redirects
from oauth.clients.model import Client
from oauth.clients.resolver import ClientResolver
from oauth.connections import Connection
from oauth.errors import BadAuthorization, BadChoice, BadClient
from oauth.grants import code
from oauth.grants.form import Form
from oauth.grants.protocol import OneRequest, Reply
from oauth.issuer import Issuer
from oauth.keying import digest
from oauth.ports import Clock, Database, Directory, Person, Targets


@dataclass(frozen=True)
class ConsentRequest:
    """A valid request, and the signed-in person who is to decide it."""

    person: Person
    client: Client
    redirect_uri: str
    scopes: Sequence[str]
    grant: code.CodeRequest


@dataclass(frozen=True)
class Authorization:
    issuer: Issuer
    database: Database
    resolver: ClientResolver
    directory: Directory
    targets: Targets
    clock: Clock

    async def review(self, query: str, session: str) -> ConsentRequest | Reply | None:
        """A question to ask, an error to redirect with, or None if they must sign in first."""
        form = Form(self.issuer, query)
        if not form.payload.client_id:
            raise BadAuthorization("The request has no client_id.")
        try:
            client = await self.resolver.for_authorization(form.payload.client_id)
        except BadClient as error:
            raise BadAuthorization("{reason}", reason=error) from error
        person = await self.directory.person(session)
        server = OneRequest(self.issuer, client)
        server.register_grant(code.CodeRequest, [code.S256Only()])
        try:
            grant = cast(code.CodeRequest, server.get_consent_grant(form))
        except OAuth2Error as error:
            if not error.redirect_uri:
                raise BadAuthorization("{reason}", reason=error.get_error_description()) from error
            # Anyone can register a redirect, so a stranger's waits for sign-in (RFC 9700 §4.11.2).
            if person or client.used or redirects.stays_on_device(error.redirect_uri):
                return server.handle_error_response(form, error)
            return None
        if person is None:
            return None
        asked = str(form.scope).split()
        if not redirects.is_loopback(str(grant.redirect_uri)):
            asked = [scope for scope in asked if scope != scopes.TRANSFER]
        offered = await self.targets.grantable(person, asked)
        return ConsentRequest(person, client, str(grant.redirect_uri), offered, grant)

    def deny(self, question: ConsentRequest) -> Reply:
        grant = question.grant
        return grant.server.create_authorization_response(grant.request, None, grant)

    async def allow(
        self, question: ConsentRequest, ticked: Sequence[str], choice: str, fence: str | None = None
    ) -> Reply:
        granted = scopes.within(ticked, question.scopes)
        if not granted:
            raise BadChoice("Tick at least one permission, or choose Deny.")
        target = await self.targets.resolve(question.person, choice)
        grant, client, now = question.grant, question.client, int(self.clock())
        connection = Connection(
            id=secrets.token_hex(16),
            subject=question.person.subject,
            client_id=client.id,
            client_name=client.name,
            target=target.id,
            target_name=target.name,
            scope=" ".join(granted),
            created_at=now,
            expires_at=now + code.LIFETIME,
            fence=fence,
        )
        reply = grant.server.create_authorization_response(grant.request, connection, grant)
        async with self.database.write() as transaction:
            used = update(tables.clients).where(tables.clients.c.id == client.id).values(used=True)
            if not (await transaction.execute(used)).rowcount:
                raise BadAuthorization("This client has just been revoked.")
            await transaction.execute(insert(tables.connections).values(asdict(connection)))
            await transaction.execute(
                insert(tables.codes).values(
                    code_hash=digest(grant.code),
                    connection_id=connection.id,
                    redirect_uri=question.redirect_uri,
                    challenge=grant.request.form["code_challenge"],
                )
            )
        return reply
