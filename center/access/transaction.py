"""The transaction in which access is given or taken away."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from center.access import audit
from center.access.chain import Event
from center.access.principal import Principal
from center.ports import Sql


@dataclass(frozen=True)
class Change:
    sql: Sql
    by: Principal | None
    now: int
    on_revoke: Sequence[Callable[["Change", str | None], Awaitable[None]]] = ()
    """Each ends what depended on the grants or the generation that just ended, and is told why."""

    async def record(self, event: Event) -> None:
        await audit.append(self.sql, self.now, event, self.by)
