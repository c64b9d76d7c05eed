"""A vault's notices that wait to be sent, as rows. A row goes when its hook does."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, delete, func, insert, or_, select, update

from center.errors import Corrupt
from center.hooks.notices import Notice, new_delivery_id
from center.ports import Sql
from center.store.keys import seal, unseal
from center.store.tables import assets, deliveries, revisions
from center.vault.storage import VaultStorage

MAX_WAITING = 20_000
MAX_WAITING_PER_HOOK = 1000
CLAIM_SECONDS = 60
RETRY_SECONDS = (30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 86400)
"""The wait after each failed try. After one more, about three days in all, it is given up."""
_CLOCK_SKEW_SECONDS = 600


@dataclass(frozen=True)
class Delivery:
    vault: str
    hook: str
    id: str
    body: bytes | None
    """None if the row is damaged."""
    tries: int

    @property
    def _row(self) -> ColumnElement[bool]:
        row = deliveries.c
        return (row.vault == self.vault) & (row.hook == self.hook) & (row.id == self.id)

    async def remove(self, sql: Sql) -> None:
        await sql.execute(delete(deliveries).where(self._row))

    async def put_back(self, sql: Sql, tries: int, due_at: int) -> None:
        change = update(deliveries).where(self._row)
        await sql.execute(change.values(tries=tries, due_at=due_at, claimed_until=0))


async def hooks_with_notices_due(sql: Sql, now: int) -> list[tuple[str, str]]:
    """List them as pairs of a vault's id and a hook's."""
    query = select(deliveries.c.vault, deliveries.c.hook).where(_is_due(now)).distinct()
    return [(row.vault, row.hook) for row in await sql.execute(query)]


class Outbox:
    def __init__(self, storage: VaultStorage) -> None:
        self._sql, self._vault, self._keys = storage.sql, storage.vault, storage.keys

    async def waiting(self) -> dict[str, int]:
        """Count the notices, by hook."""
        query = select(deliveries.c.hook, func.count()).where(deliveries.c.vault == self._vault)
        return {row[0]: row[1] for row in await self._sql.execute(query.group_by("hook"))}

    async def add(self, hook_id: str, notices: Sequence[Notice]) -> int:
        """Queue notices for a hook, and return how many found no room."""
        waiting = await self.waiting()
        its_room = MAX_WAITING_PER_HOOK - waiting.get(hook_id, 0)
        room = max(0, min(its_room, MAX_WAITING - sum(waiting.values())))
        if fitting := notices[:room]:
            end = select(func.max(deliveries.c.position)).where(self._of(hook_id))
            last = (await self._sql.execute(end)).scalar() or 0
            rows = [self._row(hook_id, *each) for each in enumerate(fitting, last + 1)]
            await self._sql.execute(insert(deliveries), rows)
        return len(notices) - len(fitting)

    async def claim(self, hook_id: str, now: int) -> Delivery | None:
        """Take the first notice that is due, unless another process is sending for that hook."""
        its, until = self._of(hook_id), deliveries.c.claimed_until
        held = until.between(now + 1, now + CLAIM_SECONDS + _CLOCK_SKEW_SECONDS)
        is_busy = select(deliveries.c.id).where(its, held).correlate(None).exists()
        due = select(deliveries).where(its, _is_due(now), ~is_busy)
        row = (await self._sql.execute(due.order_by(deliveries.c.position).limit(1))).first()
        if row is None:
            return None
        claim = update(deliveries).where(its, deliveries.c.position == row.position)
        await self._sql.execute(claim.values(claimed_until=now + CLAIM_SECONDS))
        try:
            body = unseal(self._keys.content, row.sealed, self._context(hook_id, row.id))
        except Corrupt:
            body = None
        return Delivery(self._vault, hook_id, row.id, body, row.tries)

    async def drop_purged(self) -> None:
        """Remove the notices about assets whose latest revision has been erased."""
        is_purged = select(assets.c.id).where(
            assets.c.vault == self._vault,
            assets.c.id == deliveries.c.purged_with,
            revisions.c.vault == self._vault,
            revisions.c.sequence == assets.c.sequence,
            revisions.c.sealed.is_(None),
        )
        ours = deliveries.c.vault == self._vault
        await self._sql.execute(delete(deliveries).where(ours, is_purged.exists()))

    def _of(self, hook_id: str) -> ColumnElement[bool]:
        return (deliveries.c.vault == self._vault) & (deliveries.c.hook == hook_id)

    def _row(self, hook_id: str, position: int, notice: Notice) -> dict[str, object]:
        delivery_id, body = new_delivery_id(), notice.body(self._vault, hook_id)
        return {
            "vault": self._vault,
            "hook": hook_id,
            "position": position,
            "id": delivery_id,
            # A receiver must still learn that it should delete its own copy.
            "purged_with": None if notice.event == "deleted" else notice.asset,
            "sealed": seal(self._keys.content, body, self._context(hook_id, delivery_id)),
        }

    def _context(self, hook_id: str, delivery_id: str) -> bytes:
        return msgspec.json.encode(("memories/delivery/v1", self._vault, hook_id, delivery_id))


def _is_due(now: int) -> ColumnElement[bool]:
    """A time further off than any wait was set by a clock that has since been corrected."""
    furthest = now + max(RETRY_SECONDS) + _CLOCK_SKEW_SECONDS
    return or_(deliveries.c.due_at <= now, deliveries.c.due_at > furthest)
