"""Spends the budgets of sign-ins, registrations and password changes."""

import asyncio
import hmac
import math
from dataclasses import dataclass, field

from sqlalchemy import Table

from center.accounts.budgets import Budget
from center.errors import LimitReached
from center.ports import Clock, Database
from center.store.attempts import AttemptCounter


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
        counters = [self._counter(budget) for budget in budgets]
        async with self._turn, self.database.write() as transaction:
            now = int(self.clock())
            wait = max(
                [await each.seconds_to_wait(transaction, now) for each in counters], default=0
            )
            for counter in () if wait else counters:
                await counter.count(transaction, now)
        if wait:
            raise _too_many(wait)

    async def reset(self, budget: Budget) -> None:
        async with self.database.write() as transaction:
            await self._counter(budget).reset(transaction)

    def _counter(self, budget: Budget) -> AttemptCounter:
        # The name is hashed, since people type passwords into the e-mail field.
        key = hmac.digest(self.key, budget.name.encode(), "sha256").hex()
        return AttemptCounter(self.table, key, budget.limit, budget.seconds)


def _too_many(seconds: int) -> LimitReached:
    if (minutes := math.ceil(seconds / 60)) == 1:
        return LimitReached("Too many attempts. Try again in 1 minute.", seconds)
    return LimitReached(
        "Too many attempts. Try again in {minutes} minutes.", seconds, minutes=minutes
    )
