"""The record of a vault's undos: which revisions each one wrote, and for whom."""

import secrets
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, delete, insert, or_, select, update

from center.errors import NotFound
from center.store.tables import undos
from center.vault.revision import RevisionStamp
from center.vault.vault import Vault

_LISTED = 100


class PastUndo(msgspec.Struct, frozen=True):
    undo: str
    created_at: int
    writers: list[str]
    """The connections, or the grant or subject, whose writes it reverted."""
    count: int


class _Part(NamedTuple):
    undo: str
    first: int
    last: int


class UndoLog:
    """Stores and finds undos. Each has a row for every run of consecutive revisions in it."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._sql = vault.storage.sql
        self._in_vault = undos.c.vault == vault.storage.vault
        self._parts: list[_Part] = []
        self._ends: dict[str, int] = {}

    @classmethod
    async def load(cls, vault: Vault) -> "UndoLog":
        """Read what every undo wrote, which `end_of` and `wrote` need."""
        log = cls(vault)
        await log.catch_up()
        return log

    async def catch_up(self) -> None:
        """Read what undos have written since this last did."""
        known = self._parts[-1].last if self._parts else 0
        query = select(*undos.c["id", "part_of", "first_sequence", "last_sequence"])
        query = query.where(self._in_vault, undos.c.last_sequence > known)
        for own, whole, first, last in await self._sql.execute(query.order_by("first_sequence")):
            if first <= last:
                self._parts.append(_Part(whole or own, first, last))
                self._ends[whole or own] = last

    def end_of(self, stamp: RevisionStamp) -> int | None:
        """The last sequence of the undo that wrote this revision, if one did."""
        place = bisect_right(self._parts, stamp.sequence, key=lambda part: part.first)
        if place and stamp.sequence <= (part := self._parts[place - 1]).last:
            return self._ends[part.undo]
        return None

    def wrote(self, stamp: RevisionStamp) -> bool:
        return self.end_of(stamp) is not None

    async def add(self, after: int, writers: Sequence[str], count: int) -> str:
        """Record all that was written after that sequence as an undo. A redo has no `writers`."""
        return await self._insert(after, writers, count, None)

    async def extend(self, undo: str, after: int, count: int) -> None:
        """Record all that was written after that sequence as more of an undo."""
        counted = update(undos).where(self._in_vault, undos.c.id == undo)
        await self._sql.execute(counted.values(asset_count=undos.c.asset_count + count))
        if (last := await self._vault.storage.sequence()) == after:
            return
        adjoining = update(undos).where(self._rows_of(undo), undos.c.last_sequence == after)
        if not (await self._sql.execute(adjoining.values(last_sequence=last))).rowcount:
            await self._insert(after, [], 0, undo)

    async def redoable(self) -> list[PastUndo]:
        """List the latest undos that the caller may take back, the newest first."""
        query = select(undos).where(undos.c.can_redo, *self._callers())
        order = (undos.c.first_sequence.desc(), undos.c.created_at.desc())
        return [
            PastUndo(row.id, row.created_at, msgspec.json.decode(row.writers), row.asset_count)
            for row in await self._sql.execute(query.order_by(*order).limit(_LISTED))
        ]

    async def spans(self, undo: str) -> list[range] | None:
        """The sequences that this undo wrote, or None if it has been taken back already."""
        query = select(undos.c.can_redo).where(undos.c.id == undo, *self._callers())
        if (can_redo := (await self._sql.execute(query)).scalar()) is None:
            raise NotFound("There is no such undo.")
        if not can_redo:
            return None
        parts = select(*undos.c["first_sequence", "last_sequence"]).where(self._rows_of(undo))
        rows = await self._sql.execute(parts.order_by("first_sequence"))
        return [range(first, last + 1) for first, last in rows]

    async def mark_redone(self, undo: str) -> None:
        this = self._in_vault & (undos.c.id == undo)
        await self._sql.execute(update(undos).where(this).values(can_redo=False))
        parts = select(undos.c.id).where(self._in_vault, undos.c.part_of == undo).limit(1)
        if not (await self._sql.execute(parts)).first():
            wrote_nothing = undos.c.first_sequence > undos.c.last_sequence
            await self._sql.execute(delete(undos).where(this, wrote_nothing))

    async def _insert(
        self, after: int, writers: Sequence[str], count: int, part_of: str | None
    ) -> str:
        vault, undo = self._vault, secrets.token_hex(8)
        row = {
            "vault": vault.storage.vault,
            "id": undo,
            "first_sequence": after + 1,
            "last_sequence": await vault.storage.sequence(),
            "created_at": vault.now,
            "subject": vault.caller.author.subject,
            "connection": vault.caller.author.connection,
            "writers": msgspec.json.encode(writers).decode(),
            "asset_count": count,
            "can_redo": bool(writers),
            "fence": self._fence(),
            "part_of": part_of,
        }
        await self._sql.execute(insert(undos), row)
        return undo

    def _rows_of(self, undo: str) -> ColumnElement[bool]:
        return self._in_vault & or_(undos.c.id == undo, undos.c.part_of == undo)

    def _fence(self) -> str | None:
        fence, keys = self._vault.fence, self._vault.storage.keys
        return keys.fingerprint(msgspec.json.encode(fence)).hex() if fence else None

    def _callers(self) -> list[ColumnElement[bool]]:
        """Select the undos that the caller may take back: its own, or for an admin all."""
        me, role = self._vault.caller.author, self._vault.caller.role
        mine = [self._in_vault]
        if fence := self._fence():  # Any other undo may count what is outside it.
            mine.append(undos.c.fence == fence)
        if role and role.manages_access:
            return mine
        return [*mine, undos.c.subject == me.subject, undos.c.connection == me.connection]
