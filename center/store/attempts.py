"""Counts attempts in a database, so that neither a restart nor a replica allows any more."""

from dataclasses import dataclass

from sqlalchemy import Table, delete, insert, select, update

from center.ports import Sql


@dataclass(frozen=True)
class AttemptCounter:
    """Allows `limit` attempts under one key, in a window that opens with the first."""

    table: Table
    key: str
    limit: int
    seconds: int

    async def seconds_to_wait(self, transaction: Sql, now: int) -> int:
        """Return 0 if an attempt is allowed. This may write, so commit before refusing."""
        attempts, latest = self.table, now + self.seconds
        this = attempts.c.key == self.key
        # A window that opened while the clock ran fast must not last until it catches up.
        stretched = update(attempts).where(this, attempts.c.expires_at > latest)
        await transaction.execute(stretched.values(expires_at=latest))
        spent = select(attempts.c.expires_at).where(this, attempts.c.used >= self.limit)
        return max(0, ((await transaction.execute(spent)).scalar() or now) - now)

    async def count(self, transaction: Sql, now: int) -> None:
        attempts = self.table
        await transaction.execute(delete(attempts).where(attempts.c.expires_at <= now))
        this = update(attempts).where(attempts.c.key == self.key)
        if not (await transaction.execute(this.values(used=attempts.c.used + 1))).rowcount:
            first = insert(attempts).values(key=self.key, used=1, expires_at=now + self.seconds)
            await transaction.execute(first)

    async def reset(self, transaction: Sql) -> None:
        await transaction.execute(delete(self.table).where(self.table.c.key == self.key))
