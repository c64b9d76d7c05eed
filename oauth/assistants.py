"""An assistant is all the connections that one person has made with one program."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, select, update

from oauth import tables
from oauth.clients.metadata import Metadata
from oauth.clients.model import Client
from oauth.clients.redirects import is_loopback
from oauth.connections import Connection, Connections, revocation
from oauth.errors import BadChoice, UnknownRecord
from oauth.ports import Clock, Database

_UNNAMED = Metadata().name

Program = tuple[str, ...]


@dataclass(frozen=True)
class Assistant:
    program: Program
    connections: Sequence[Connection]
    """Every one that was given tokens, ended ones too. The newest is first."""

    @property
    def id(self) -> str:
        """Return the id of its oldest connection. The id of any other names it as well."""
        return self.connections[-1].id

    @property
    def name(self) -> str:
        return self.connections[0].client_name

    @property
    def connection_ids(self) -> list[str]:
        return [connection.id for connection in self.connections]

    def live(self, now: float) -> list[Connection]:
        return [connection for connection in self.connections if connection.is_live(now)]


@dataclass(frozen=True)
class Assistants:
    """Lists, narrows and revokes connections, grouped by assistant.

    Where a method takes `subjects`, they are one person's: now, and in the past.
    """

    database: Database
    connections: Connections
    clock: Clock

    async def of(self, *subjects: str) -> list[Assistant]:
        """List a person's assistants, with the one that connected last first."""
        table = tables.connections
        found = await self._by_program(table.c.subject.in_(subjects), table.c.generation > 0)
        return [Assistant(program, theirs) for program, theirs in found.items()]

    async def everyones(self) -> list[Assistant]:
        subjects = {connection.subject for connection in await self.connections.established()}
        return [assistant for subject in subjects for assistant in await self.of(subject)]

    async def of_client(self, client: Client, *subjects: str) -> Assistant | None:
        program = _program(client.id, client.origin, client.name, client.redirect_uris)
        return next((each for each in await self.of(*subjects) if each.program == program), None)

    async def revoke(self, assistant: Assistant) -> list[str]:
        """Return the ids of the connections that this ended."""
        ids = [connection.id for connection in await self._live(assistant)]
        async with self.database.write() as transaction:
            await transaction.execute(
                revocation(int(self.clock()), tables.connections.c.id.in_(ids))
            )
        self.connections.forget_cached()
        return ids

    async def narrow(self, assistant: Assistant, kept: Collection[str]) -> None:
        """Take away all but those scopes. A connection that is left with none ends."""
        live, table = await self._live(assistant), tables.connections
        if not set(kept) <= {scope for connection in live for scope in connection.scope.split()}:
            raise BadChoice("To allow an assistant more, connect it again.")
        if not kept:
            raise BadChoice("Leave it at least one permission, or revoke it.")
        async with self.database.write() as transaction:
            # Read again, so that this cannot give back what another request has just taken.
            held = select(table.c.id, table.c.scope).where(table.c.id.in_(c.id for c in live))
            for connection_id, scope in (await transaction.execute(held)).all():
                this = table.c.id == connection_id
                left = " ".join(name for name in scope.split() if name in kept)
                narrowed = update(table).where(this).values(scope=left)
                await transaction.execute(narrowed if left else revocation(int(self.clock()), this))
        self.connections.forget_cached()

    async def change_fences(
        self, assistant: Assistant, tighter: Callable[[str | None], str | None]
    ) -> None:
        """Replace each connection's fence by `tighter` of it. Where that is None, it ends."""
        live, table = await self._live(assistant), tables.connections
        async with self.database.write() as transaction:
            held = select(table.c.id, table.c.fence).where(table.c.id.in_(c.id for c in live))
            for connection_id, fence in (await transaction.execute(held)).all():
                this, left = table.c.id == connection_id, tighter(fence)
                narrowed = update(table).where(this).values(fence=left)
                await transaction.execute(narrowed if left else revocation(int(self.clock()), this))
        self.connections.forget_cached()

    async def _live(self, assistant: Assistant) -> list[Connection]:
        """List the live connections, with those whose code is still to be redeemed."""
        theirs = tables.connections.c.subject.in_({each.subject for each in assistant.connections})
        found = (await self._by_program(theirs)).get(assistant.program, [])
        if live := [connection for connection in found if connection.is_live(self.clock())]:
            return live
        raise UnknownRecord("This assistant has no live connection.")

    async def _by_program(self, *which: ColumnElement[bool]) -> dict[Program, list[Connection]]:
        clients, table = tables.clients, tables.connections
        query = (
            select(clients.c.origin, clients.c.redirect_uris, table)
            .outerjoin_from(table, clients, clients.c.id == table.c.client_id)
            .where(*which)
            .order_by(table.c.created_at.desc(), table.c.id)
        )
        found = defaultdict(list)
        for row in (await self.database.execute(query)).mappings():
            each = Connection(**{name: row[name] for name in table.c.keys()})  # noqa: SIM118
            program = _program(
                each.client_id, row["origin"], each.client_name, row["redirect_uris"]
            )
            found[program].append(each)
        return found


def with_connection(assistants: Iterable[Assistant], connection_id: str) -> Assistant:
    for assistant in assistants:
        if connection_id in assistant.connection_ids:
            return assistant
    raise UnknownRecord(
        "There is no live connection {connection_id!r}.", connection_id=connection_id
    )


def _program(client_id: str, origin: str | None, name: str, redirects: Sequence[str]) -> Program:
    """What stays the same when a program connects again.

    Many register anew each time, under the same name. Anyone can borrow a name, so the places
    that its codes may go to must be the same as well.
    """
    if origin != "dcr" or name == _UNNAMED:
        return (client_id,)
    places = {
        "loopback" if is_loopback(uri) else "://".join(urlsplit(uri)[:2]) for uri in redirects
    }
    return (name, *sorted(places))
