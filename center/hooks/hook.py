"""Hooks, and their rows. They are not revisions, so that `undo` cannot revive one."""

import logging
from dataclasses import dataclass
from typing import Literal

import msgspec
from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update

from center.errors import Corrupt
from center.hooks.creators import Creator
from center.hooks.notices import Notice
from center.ports import constant
from center.store.keys import seal, unseal
from center.store.tables import hooks
from center.vault.content import Kind
from center.vault.storage import VaultStorage

logger = logging.getLogger(__name__)

Event = Literal["created", "updated", "deleted", "world_changed", "chat_appended", "manual"]
_ALL = constant(select(hooks).where(hooks.c.vault == bindparam("vault")))


class Hook(msgspec.Struct, frozen=True):
    id: str
    revision: str
    name: str
    event: Event
    url: str
    kind: Kind | None
    tag: str
    secret: str
    creator: Creator
    since: int
    """The vault's sequence when it was first set. It hears of nothing earlier."""

    def wants(self, notice: Notice) -> bool:
        return (
            notice.event == self.event
            and notice.sequence > self.since
            and self.kind in (None, notice.kind)
            and (not self.tag or self.tag.casefold() in notice.tags)
        )


class Outcome(msgspec.Struct, frozen=True):
    at: int
    ok: bool
    detail: str


@dataclass(frozen=True)
class StoredHook:
    hook: Hook
    last: Outcome | None
    delivered: int
    failed: int


class Hooks:
    def __init__(self, ledger: VaultStorage) -> None:
        self._sql, self._vault, self._keys = ledger.sql, ledger.vault, ledger.keys

    @property
    def _ours(self) -> ColumnElement[bool]:
        return hooks.c.vault == self._vault

    async def find(self, hook_id: str) -> Hook | None:
        return next((stored.hook for stored in await self.all(hook_id)), None)

    async def all(self, only: str | None = None) -> list[StoredHook]:
        """List the hooks. A damaged row is only logged, so that it does not stop the others."""
        query = _ALL if only is None else select(hooks).where(self._ours, hooks.c.id == only)
        found = []
        for row in await self._sql.execute(query, {"vault": self._vault}):
            try:
                plain = unseal(self._keys.content, row.sealed, self._context(row.id))
            except Corrupt:
                logger.error("Hook %s failed its integrity check. Delete it.", row.id)
                continue
            last = Outcome(row.last_at, row.last_ok, row.last_detail) if row.last_detail else None
            hook = msgspec.json.decode(plain, type=Hook)
            found.append(StoredHook(hook, last, row.delivered, row.failed))
        return sorted(found, key=lambda stored: (stored.hook.name, stored.hook.id))

    async def count(self) -> int:
        return int((await self._sql.execute(select(func.count()).where(self._ours))).scalar_one())

    async def save(self, hook: Hook, webhook_id: str) -> None:
        sealed = seal(self._keys.content, msgspec.json.encode(hook), self._context(hook.id))
        row = {"webhook": webhook_id, "sealed": sealed}
        change = update(hooks).where(self._ours, hooks.c.id == hook.id).values(row)
        if not (await self._sql.execute(change)).rowcount:
            await self._sql.execute(insert(hooks).values(vault=self._vault, id=hook.id, **row))

    async def remove(self, hook_id: str) -> bool:
        removal = delete(hooks).where(self._ours, hooks.c.id == hook_id)
        return bool((await self._sql.execute(removal)).rowcount)

    async def record(self, hook_id: str, outcome: Outcome, times: int = 1) -> None:
        tally = hooks.c.delivered if outcome.ok else hooks.c.failed
        last = {"last_at": outcome.at, "last_ok": outcome.ok, "last_detail": outcome.detail}
        change = update(hooks).where(self._ours, hooks.c.id == hook_id)
        await self._sql.execute(change.values({**last, tally.name: tally + times}))

    def _context(self, hook_id: str) -> bytes:
        return msgspec.json.encode(("memories/hook/v1", self._vault, hook_id))
