"""How much each assistant has written, day by day."""

from typing import Annotated

import msgspec
from msgspec import Meta
from sqlalchemy import func, select

from center.access.rights import Right
from center.store.tables import revisions
from center.vault.operation import Operation
from center.vault.vault import Vault

DAY = 86400


class Writes(msgspec.Struct, frozen=True):
    since: int
    """When the first day began. Days are those of UTC, and the last is today."""
    connections: dict[str, list[int]]
    """For each connection that wrote in that time, its revisions on each day."""


class Activity(Operation[Writes], tag="activity", frozen=True):
    """Count the revisions that the caller's own connections wrote on each of the last days."""

    # The counts include private assets, which do not exist for a caller without secrets.
    needs = Right.READ | Right.SECRETS
    spans_projects = True
    days: Annotated[int, Meta(ge=1, le=90)] = 14

    async def run(self, vault: Vault) -> Writes:
        ledger = vault.whole_ledger()
        since = (vault.now // DAY - self.days + 1) * DAY
        day = ((revisions.c.created_at - since) // DAY).label("day")
        query = select(revisions.c.connection, day, func.count()).where(
            revisions.c.vault == ledger.vault,
            revisions.c.created_at.between(since, vault.now),
            revisions.c.subject == vault.caller.author.subject,
            revisions.c.connection.is_not(None),
        )
        counts: dict[str, list[int]] = {}
        rows = await ledger.sql.execute(query.group_by(revisions.c.connection, day))
        for connection, number, count in rows:
            counts.setdefault(connection, [0] * self.days)[number] = count
        return Writes(since, counts)
