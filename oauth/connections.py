"""A connection is one consent: a user, a client, a target and scopes."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Update, select, update
from sqlalchemy.exc import DBAPIError

from oauth.errors import BadChoice, UnknownRecord
from oauth.ports import Clock, Database
from oauth.tables import connections

_CACHE_SECONDS = 0.9
_LAST_USE_PRECISION = 60


@dataclass(frozen=True)
class Connection:
    id: str
    subject: str
    client_id: str
    client_name: str
    target: str
    target_name: str
    scope: str
    created_at: int
    expires_at: int
    """When its code, and later its current refresh token, runs out."""
    generation: int = 0
    """How many refresh tokens it has had. Zero until its code is redeemed."""
    auth_method: str = "none"
    last_used_at: int | None = None
    revoked_at: int | None = None
    fence: str | None = None
    """The part of the target that it is limited to, in the gateway's own notation."""

    def is_live(self, now: float) -> bool:
        return self.revoked_at is None and now < self.expires_at

    def get_user_id(self) -> str:
        """Return the token's `sub`, for Authlib, which takes a connection as the token's user."""
        return self.subject


def revocation(now: int, *which: ColumnElement[bool]) -> Update:
    live = connections.c.revoked_at.is_(None)
    return update(connections).where(live, *which).values(revoked_at=now)


class Connections:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._cache: dict[str, Connection | None] = {}
        self._cached_at = 0.0

    async def use(self, connection_id: str) -> Connection | None:
        """The connection, if it is live. Another process's change shows within a second."""
        now = self._clock()
        if not 0 <= now - self._cached_at < _CACHE_SECONDS:
            self._cache, self._cached_at = {}, now
        # Held by reference, so that a read which a revocation overtakes fills a discarded cache.
        cache = self._cache
        if connection_id not in cache:
            found = await self._select(connections.c.id == connection_id)
            cache[connection_id] = found[0] if found else None
        connection = cache[connection_id]
        if connection is None or not connection.is_live(now):
            return None
        if now - (connection.last_used_at or 0) >= _LAST_USE_PRECISION:
            cache[connection_id] = replace(connection, last_used_at=int(now))
            await self._record_use(connection_id, int(now))
        return connection

    async def established(self, subject: str | None = None) -> list[Connection]:
        """Every connection that was ever given tokens, the newest first."""
        whose = [connections.c.subject == subject] if subject else []
        return await self._select(connections.c.generation > 0, *whose)

    async def subjects_from(self, start: str) -> list[str]:
        """The subjects that have connections and begin with that text."""
        subject = connections.c.subject
        query = select(subject).where(subject.startswith(start, autoescape=True)).distinct()
        return [each for (each,) in await self._database.execute(query) if each.startswith(start)]

    async def owned(self, subject: str, connection_id: str) -> Connection:
        """Return the person's connection, live or not. Another person's counts as unknown."""
        which = (connections.c.subject == subject, connections.c.id == connection_id)
        found = await self._select(*which) if connection_id.isprintable() else []
        if not found:
            raise UnknownRecord("You have no such connection.")
        return found[0]

    async def narrow(self, connection_id: str, kept: Collection[str]) -> None:
        """Take away all but those scopes. Only a new consent gives one back."""
        live = (connections.c.id == connection_id, connections.c.revoked_at.is_(None))
        async with self._database.write() as transaction:
            held = await transaction.scalar(select(connections.c.scope).where(*live))
            if held is None:
                raise UnknownRecord("This connection has ended.")
            if not set(kept) <= set(held.split()):
                raise BadChoice("To allow an assistant more, connect it again.")
            if not kept:
                raise BadChoice("Leave it at least one permission, or revoke it.")
            scope = " ".join(name for name in held.split() if name in kept)
            await transaction.execute(update(connections).where(*live).values(scope=scope))
        self.forget_cached()

    async def revoke(self, connection_id: str) -> None:
        async with self._database.write() as transaction:
            revoked = await transaction.execute(
                revocation(int(self._clock()), connections.c.id == connection_id)
            )
        if not revoked.rowcount:
            raise UnknownRecord(
                "There is no live connection {connection_id!r}.", connection_id=connection_id
            )
        self.forget_cached()

    def forget_cached(self) -> None:
        self._cache = {}

    async def _select(self, *which: ColumnElement[bool]) -> list[Connection]:
        query = select(connections).where(*which).order_by(connections.c.created_at.desc())
        return [Connection(**row) for row in (await self._database.execute(query)).mappings()]

    async def _record_use(self, connection_id: str, now: int) -> None:
        # A full disk must not stop an assistant from reading.
        with suppress(DBAPIError):
            async with self._database.write() as transaction:
                await transaction.execute(
                    update(connections)
                    .where(connections.c.id == connection_id)
                    .values(last_used_at=now)
                )
