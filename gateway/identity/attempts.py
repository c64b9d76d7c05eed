"""Sign-in attempts, counted in the database, so that neither a restart nor a replica adds any."""

import asyncio
import hmac
import math
from dataclasses import dataclass, field

from sqlalchemy import Table, delete, insert, select, update

from center.accounts.budgets import Budget
from center.errors import LimitReached
from center.ports import Clock, Database, Sql


@dataclass(frozen=True)
class Attempts:
    database: Database
    table: Table
    key: bytes = field(repr=False)
    clock: Clock
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A burst queues here, and not ahead of the database's other writers."""

    async def spend(self, *budgets: Budget) -> None:
        """Take one attempt from each budget, or from none if any is used up."""
        async with self._turn, self.database.write() as transaction:
            now = int(self.clock())
            wait = max([await self._wait(transaction, each, now) for each in budgets], default=0)
            for budget in () if wait else budgets:
                await self._count(transaction, budget, now)
        if wait:
            raise _too_many(wait)

    async def reset(self, budget: Budget) -> None:
        async with self.database.write() as transaction:
            await transaction.execute(
                delete(self.table).where(self.table.c.key == self._stored_key(budget))
            )

    async def _wait(self, transaction: Sql, budget: Budget, now: int) -> int:
        """The seconds until the budget has an attempt again."""
        attempts, latest = self.table, now + budget.seconds
        this = attempts.c.key == self._stored_key(budget)
        # A window that opened while the clock ran fast must not last until it catches up.
        stretched = update(attempts).where(this, attempts.c.expires_at > latest)
        await transaction.execute(stretched.values(expires_at=latest))
        spent = select(attempts.c.expires_at).where(this, attempts.c.used >= budget.limit)
        return max(0, ((await transaction.execute(spent)).scalar() or now) - now)

    async def _count(self, transaction: Sql, budget: Budget, now: int) -> None:
        attempts, key = self.table, self._stored_key(budget)
        await transaction.execute(delete(attempts).where(attempts.c.expires_at <= now))
        further = update(attempts).where(attempts.c.key == key).values(used=attempts.c.used + 1)
        if not (await transaction.execute(further)).rowcount:
            first = insert(attempts).values(key=key, used=1, expires_at=now + budget.seconds)
            await transaction.execute(first)

    def _stored_key(self, budget: Budget) -> str:
        # People type passwords into the e-mail field.
        return hmac.digest(self.key, budget.name.encode(), "sha256").hex()


def _too_many(seconds: int) -> LimitReached:
    minutes = math.ceil(seconds / 60)
    wait = f"{minutes} minute{'s' * (minutes > 1)}"
    return LimitReached(f"Too many attempts. Try again in {wait}.", seconds)
