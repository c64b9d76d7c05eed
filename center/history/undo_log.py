"""The record of a vault's undos: which revisions each one wrote, and for whom."""

import secrets
from bisect import bisect_right
from collections.abc import Sequence

import msgspec
from sqlalchemy import ColumnElement, delete, insert, select, update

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


class UndoLog:
    """Stores and finds undos. Each is a range of consecutive revisions in the vault."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._sql = vault.storage.sql
        self._in_vault = undos.c.vault == vault.storage.vault
        self._ranges: list[tuple[int, int]] = []

    @classmethod
    async def load(cls, vault: Vault) -> "UndoLog":
        """Read every undo's range, which `end_of` and `wrote` need."""
        log, bounds = cls(vault), (undos.c.first_sequence, undos.c.last_sequence)
        rows = await log._sql.execute(select(*bounds).where(log._in_vault).order_by(*bounds))
        log._ranges = [(first, last) for first, last in rows if first <= last]
        return log

    def end_of(self, stamp: RevisionStamp) -> int | None:
        """The last sequence of the undo that wrote this revision, if one did."""
        place = bisect_right(self._ranges, stamp.sequence, key=lambda bounds: bounds[0])
        last = self._ranges[place - 1][1] if place else 0
        return last if stamp.sequence <= last else None

    def wrote(self, stamp: RevisionStamp) -> bool:
        return self.end_of(stamp) is not None

    async def add(self, after: int, writers: Sequence[str], count: int) -> str:
        """Record all that was written after that sequence as an undo. A redo has no `writers`."""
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
        }
        await self._sql.execute(insert(undos), row)
        return undo

    async def redoable(self) -> list[PastUndo]:
        """List the latest undos that the caller may take back, the newest first."""
        query = select(undos).where(undos.c.can_redo, *self._callers())
        order = (undos.c.first_sequence.desc(), undos.c.created_at.desc())
        return [
            PastUndo(row.id, row.created_at, msgspec.json.decode(row.writers), row.asset_count)
            for row in await self._sql.execute(query.order_by(*order).limit(_LISTED))
        ]

    async def sequences(self, undo: str) -> range | None:
        """What that undo wrote, or None if it has been taken back already."""
        found = await self._sql.execute(select(undos).where(undos.c.id == undo, *self._callers()))
        if (row := found.first()) is None:
            raise NotFound("There is no such undo.")
        return range(row.first_sequence, row.last_sequence + 1) if row.can_redo else None

    async def mark_redone(self, undo: str) -> None:
        this = self._in_vault & (undos.c.id == undo)
        await self._sql.execute(update(undos).where(this).values(can_redo=False))
        await self._sql.execute(
            delete(undos).where(this, undos.c.first_sequence > undos.c.last_sequence)
        )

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
