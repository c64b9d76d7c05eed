"""Sign-in attempts, counted in the database, so that neither a restart nor a replica adds any."""

import hmac
from dataclasses import dataclass, field

from sqlalchemy import delete, insert, or_, select

from gateway.storage.database import Database
from oauth.errors import RateLimited
from oauth.ports import Clock
from oauth.tables import attempts


@dataclass(frozen=True)
class Budget:
    name: str
    limit: int
    seconds: int


@dataclass(frozen=True)
class Attempts:
    database: Database
    key: bytes = field(repr=False)
    clock: Clock

    async def spend(self, *budgets: Budget) -> None:
        """Take one attempt from each budget, or from none if any is used up."""
        now = int(self.clock())
        async with self.database.write() as transaction:
            for budget in budgets:
                key = self._stored_key(budget)
                live = select(attempts).where(attempts.c.key == key, attempts.c.expires_at > now)
                row = (await transaction.execute(live)).first()
                used, expires_at = (row.used, row.expires_at) if row else (0, now + budget.seconds)
                if used >= budget.limit:
                    raise RateLimited(expires_at - now)
                await transaction.execute(
                    delete(attempts).where(or_(attempts.c.key == key, attempts.c.expires_at <= now))
                )
                await transaction.execute(
                    insert(attempts).values(key=key, used=used + 1, expires_at=expires_at)
                )

    async def reset(self, budget: Budget) -> None:
        async with self.database.write() as transaction:
            await transaction.execute(
                delete(attempts).where(attempts.c.key == self._stored_key(budget))
            )

    def _stored_key(self, budget: Budget) -> str:
        # People type passwords into the e-mail field.
        return hmac.digest(self.key, budget.name.encode(), "sha256").hex()
