"""Sessions: expiring bearers that stand for a member, at /v1 and in a browser alike."""

from contextlib import suppress
from dataclasses import dataclass

import msgspec
from sqlalchemy import delete, insert, not_, select

from center.access.bearers import (
    MEMBER_PREFIX,
    MEMBERS,
    SESSION_PREFIX,
    bearer_hash,
    member_principal,
    new_bearer,
)
from center.access.changes import AccessService, Change
from center.access.principal import Principal
from center.errors import Forbidden, Unauthenticated
from center.store.tables import accounts, members, sessions

SESSION_SECONDS = 7 * 86400
MAX_PER_MEMBER = 100

_STANDINGS = MEMBERS.add_columns(accounts.c.identity).outerjoin_from(members, accounts)


class NewSession(msgspec.Struct, frozen=True):
    token: str
    expires_at: int
    vault: str


@dataclass(frozen=True)
class Standing:
    """A member as it is now."""

    principal: Principal
    tenure: int
    """Changes when the member is re-created, moved or rotated, or ends its connections."""
    identity: str | None
    """An account's e-mail address or username."""
    is_invited: bool = False
    page_grant: str | None = None
    """The grant that it last claimed in the web app, which may have ended."""


async def open_session(change: Change, member_id: str, vault: str) -> NewSession:
    """Start a member's session. Past the limit, its oldest session ends."""
    session = NewSession(new_bearer(SESSION_PREFIX), change.now + SESSION_SECONDS, vault)
    theirs = select(sessions.c.token_hash).where(sessions.c.member == member_id)
    surplus = theirs.order_by(sessions.c.expiry.desc()).offset(MAX_PER_MEMBER - 1).correlate(None)
    await change.sql.execute(delete(sessions).where(sessions.c.token_hash.in_(surplus)))
    await change.sql.execute(
        insert(sessions).values(
            token_hash=bearer_hash(session.token), member=member_id, expiry=session.expires_at
        )
    )
    return session


async def end_accounts_sessions(change: Change) -> None:
    registered = select(accounts.c.member).where(accounts.c.identity.is_not(None))
    await change.sql.execute(delete(sessions).where(sessions.c.member.in_(registered)))


class Sessions(AccessService):
    async def for_member_token(self, token: str) -> NewSession | None:
        """Start a session from a member token. A grant will not do: a session would widen it."""
        with suppress(Unauthenticated):
            by = await self.bearers.authenticate(token)
            if by.kind == "member" and token.startswith(MEMBER_PREFIX):
                async with self.change(None, issues=True) as change:
                    await self.bearers.recheck(change.sql, by)
                    return await open_session(change, by.subject, by.content_vault().name)
        return None

    async def holder(self, token: str) -> Principal | None:
        with suppress(Unauthenticated):
            by = await self.bearers.authenticate(token)
            return by if by.session else None
        return None

    async def standing(self, member_id: str) -> Standing | None:
        row = (await self.store.execute(_STANDINGS.where(members.c.id == member_id))).first()
        if row is None:
            return None
        principal = member_principal(row)
        return Standing(principal, row.first_generation, row.identity, row.invited, row.page_grant)

    async def anyone_has_a_token(self) -> bool:
        query = MEMBERS.where(not_(members.c.invited)).limit(1)
        return (await self.store.execute(query)).first() is not None

    async def tenures(self) -> list[tuple[str, int]]:
        return [(row.id, row.first_generation) for row in await self.store.execute(MEMBERS)]

    async def end(self, by: Principal) -> None:
        if not by.session:
            raise Forbidden("This bearer is not a session, so it cannot sign out.")
        async with self.change(None) as change:
            await change.sql.execute(delete(sessions).where(sessions.c.token_hash == by.session))

    async def sweep(self) -> None:
        async with self.store.write() as transaction:
            await transaction.execute(delete(sessions).where(sessions.c.expiry <= self.store.now()))
