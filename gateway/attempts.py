"""Sign-in attempts, counted in the database, so that neither a restart nor a replica adds any."""

import asyncio
import hmac
import math
from dataclasses import dataclass, field

from sqlalchemy import Table, delete, insert, or_, select

from center.accounts.budgets import Budget
from center.errors import LimitReached
from center.ports import Clock, Database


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
        now, attempts = int(self.clock()), self.table
        async with self._turn, self.database.write() as transaction:
            for budget in budgets:
                key = self._stored_key(budget)
                live = select(attempts).where(attempts.c.key == key, attempts.c.expires_at > now)
                row = (await transaction.execute(live)).first()
                used, expires_at = (row.used, row.expires_at) if row else (0, now + budget.seconds)
                if used >= budget.limit:
                    raise _too_many(expires_at - now)
                await transaction.execute(
                    delete(attempts).where(or_(attempts.c.key == key, attempts.c.expires_at <= now))
                )
                await transaction.execute(
                    insert(attempts).values(key=key, used=used + 1, expires_at=expires_at)
                )

    async def reset(self, budget: Budget) -> None:
        async with self.database.write() as transaction:
            await transaction.execute(
                delete(self.table).where(self.table.c.key == self._stored_key(budget))
            )

    def _stored_key(self, budget: Budget) -> str:
        # People type passwords into the e-mail field.
        return hmac.digest(self.key, budget.name.encode(), "sha256").hex()


def _too_many(seconds: int) -> LimitReached:
    minutes = math.ceil(seconds / 60)
    wait = f"{minutes} minute{'s' * (minutes > 1)}"
    return LimitReached(f"Too many attempts. Try again in {wait}.", seconds)
