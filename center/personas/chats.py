"""A persona's chats. Each message is a record of its own, so a chat's length costs nothing."""

from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.caller import Author
from center.access.rights import Right
from center.errors import TooLarge
from center.personas.persona import (
    Name,
    Position,
    as_change_of,
    every,
    next_after,
    persona_head,
    position_of,
)
from center.vault.content import Id
from center.vault.listing import PageSize
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.shelves import Shelf, ShelfRecord
from center.vault.vault import Vault

MAX_SEATS = 10_000
_DEFAULT_SESSION = "default"


class _Said(msgspec.Struct, frozen=True):
    role: str
    text: str


class _Seat(msgspec.Struct, frozen=True):
    """One writer's part in a session. Writers share no record, so undoing one never conflicts."""

    session: str


class _Cursor(msgspec.Struct, frozen=True):
    through: Position


class _Chat:
    def __init__(self, vault: Vault, persona: Revision, session: str) -> None:
        self.messages = Shelf(vault, _Said, f"messages {session}", persona)
        self._cursors = Shelf(vault, _Cursor, f"cursors {session}", persona)
        self._author = vault.caller.author

    async def last(self) -> ShelfRecord[_Said] | None:
        return next(iter(await self.messages.page(limit=1, latest=True)), None)

    async def cursor(self, reader: str | None) -> int:
        record = await self._cursors.get(self._cursor_id(reader))
        return record.value.through if record else 0

    async def move_cursor(self, reader: str | None, through: int) -> Revision:
        return await self._cursors.put(_Cursor(through), self._cursor_id(reader))

    def _cursor_id(self, reader: str | None) -> str:
        own = self._author.connection or self._author.subject
        return self._cursors.id_of(f"named {reader}" if reader else f"caller {own}")


class Message(_Said, frozen=True):
    position: int
    created_at: int
    author: Author

    @classmethod
    def of(cls, record: ShelfRecord[_Said]) -> "Message":
        said, stamp = record.value, record.revision.stamp
        return cls(said.role, said.text, stamp.sequence, stamp.created_at, stamp.author)


class Messages(msgspec.Struct, frozen=True):
    messages: list[Message]
    next: int | None
    read_through: int
    unread: int


class Session(msgspec.Struct, frozen=True):
    session: str
    messages: int
    unread: int
    updated_at: int


class Sessions(msgspec.Struct, frozen=True):
    sessions: list[Session]
    next: int | None


class ChatAppend(Operation[Written], tag="persona_chat_append", frozen=True):
    """Add a message to one of a persona's chat sessions. The first message starts the session."""

    needs = Right.WRITE
    asset: Id
    text: Annotated[str, Meta(min_length=1, max_length=65536)]
    session: Name = _DEFAULT_SESSION
    role: Name = "user"

    async def run(self, vault: Vault) -> Written:
        persona = await persona_head(vault, self.asset)
        await self._take_seat(vault, persona)
        saved = await _Chat(vault, persona, self.session).messages.put(_Said(self.role, self.text))
        change = as_change_of(persona, saved)
        vault.announce("chat_appended", change)
        return Written.of(change)

    async def _take_seat(self, vault: Vault, persona: Revision) -> None:
        seats, by = Shelf(vault, _Seat, "sessions", persona), vault.caller.author
        key = msgspec.json.encode((self.session, by.subject, by.connection, by.grant))
        seat = seats.id_of(key.decode())
        if await seats.get(seat):
            return
        if await seats.count() >= MAX_SEATS:
            raise TooLarge(
                "A persona has at most {limit:,} sessions, counted once for each writer.",
                limit=MAX_SEATS,
            )
        await seats.put(_Seat(self.session), seat)


class ChatRead(Operation[Messages], tag="persona_chat_read", frozen=True):
    """Read a session, the oldest first: from its start, `after` a position, from the reader's
    cursor (`unread_only`), or its end (`latest`). `next` is the next page's `after`.
    The `reader` is the caller unless one is named. Reading moves no cursor.
    """

    needs = Right.READ
    asset: Id
    session: Name = _DEFAULT_SESSION
    reader: Name | None = None
    after: Position = 0
    unread_only: bool = False
    latest: bool = False
    limit: PageSize = 100

    async def run(self, vault: Vault) -> Messages:
        chat = _Chat(vault, await persona_head(vault, self.asset), self.session)
        cursor = await chat.cursor(self.reader)
        after = max(self.after, cursor) if self.unread_only else self.after
        page = await chat.messages.page(after, self.limit, latest=self.latest)
        return Messages(
            [Message.of(record) for record in page],
            await next_after(chat.messages, page),
            cursor,
            await chat.messages.count(cursor),
        )


class ChatMarkRead(Operation[Written], tag="persona_chat_mark_read", frozen=True):
    """Move a reader's cursor forward: `through` a message's position, or to the session's end.
    The `reader` is the caller unless one is named.
    """

    needs = Right.WRITE
    asset: Id
    session: Name = _DEFAULT_SESSION
    reader: Name | None = None
    through: Position | None = None

    async def run(self, vault: Vault) -> Written:
        persona = await persona_head(vault, self.asset)
        chat = _Chat(vault, persona, self.session)
        last = await chat.last()
        # Past the end it would mark messages that are yet to be written.
        end = position_of(last) if last else 0
        wanted = end if self.through is None else min(self.through, end)
        saved = await chat.move_cursor(self.reader, max(wanted, await chat.cursor(self.reader)))
        return Written.of(as_change_of(persona, saved))


class ChatSessions(Operation[Sessions], tag="persona_chat_sessions", frozen=True):
    """List a persona's chat sessions, the oldest first, with what the reader has not read.
    `next` is the next page's `after`.
    """

    needs = Right.READ
    asset: Id
    reader: Name | None = None
    after: Position = 0
    limit: Annotated[int, Meta(ge=1, le=100)] = 50

    async def run(self, vault: Vault) -> Sessions:
        persona = await persona_head(vault, self.asset)
        starts: dict[str, int] = {}
        async for seat in every(Shelf(vault, _Seat, "sessions", persona)):
            starts.setdefault(seat.value.session, position_of(seat))
        names = [name for name, start in starts.items() if start > self.after]
        sessions = []
        for name in names[: self.limit]:
            chat = _Chat(vault, persona, name)
            if last := await chat.last():
                total = await chat.messages.count()
                unread = await chat.messages.count(await chat.cursor(self.reader))
                sessions.append(Session(name, total, unread, last.revision.stamp.created_at))
        more = len(names) > self.limit
        return Sessions(sessions, starts[names[self.limit - 1]] if more else None)
