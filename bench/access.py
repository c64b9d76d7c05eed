"""Whether a bearer or the audit log costs more as the store grows. `python -m bench.access`"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from sqlalchemy import insert, select

from center.access.bearers import bearer_hash
from center.access.chain import Event, entry_hash
from center.access.grants import NewGrant
from center.access.principal import OPERATOR
from center.center import Center
from center.store import tables
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.services import open_center

ROUNDS = 200
EVENT = Event("member.add", actor="center-admin", subject="agent", scope="read", vault="default")
Call = Callable[[], Awaitable[object]]


async def fill(center: Center, grants: int, entries: int) -> str:
    """Write the rows in bulk, and return the token of one grant."""
    grant = await center.grants.issue(OPERATOR, NewGrant(minutes=60))
    previous, fields, log = (await center.overview.audit_head(OPERATOR)).hash, EVENT.canonical(), []
    for sequence in range(2, entries + 1):
        link = {"sequence": sequence, "timestamp": grant.created, "prev_hash": previous}
        previous = entry_hash(sequence, grant.created, previous, fields)
        log.append(link | {"hash": previous, "vault": EVENT.vault, "fields": fields})
    async with center.store.write() as transaction:
        row = (await transaction.execute(select(tables.grants))).one()._asdict()
        rows = [row | {"id": f"g.{n}", "token_hash": bearer_hash(str(n))} for n in range(1, grants)]
        await transaction.execute(insert(tables.grants), rows)
        await transaction.execute(insert(tables.audit), log)
    return grant.token


async def append(center: Center) -> None:
    async with center.grants.change(OPERATOR) as change:
        await change.record(EVENT)


async def prepare(resources: AsyncExitStack, grants: int, entries: int) -> dict[str, Call]:
    folder = resources.enter_context(tempfile.TemporaryDirectory())
    variables = {
        "MEMORIES_CENTER_DATA": folder,
        "MEMORIES_CENTER_VAULT_PASSWORD": "only a benchmark",
    }
    opening = open_center(Settings.load(variables), time.time, Hasher())
    center = await resources.enter_async_context(opening)
    token = await fill(center, grants, entries)
    started = time.perf_counter()
    await center.overview.log.verify()
    print(f"Verifying {entries:,} entries, as a start does: {time.perf_counter() - started:.2f} s")
    page = partial(center.overview.audit, OPERATOR, after=entries // 2, limit=100)
    return {
        "authenticate a grant": partial(center.bearers.authenticate, token),
        "page 100 entries": page,
        "page 100 of one vault": partial(page, "default"),
        "append an entry": partial(append, center),
    }


async def milliseconds(call: Call) -> float:
    started = time.perf_counter()
    await call()
    return (time.perf_counter() - started) * 1000


async def main() -> None:
    async with AsyncExitStack() as resources:
        small, large = await prepare(resources, 10, 200), await prepare(resources, 10_000, 100_000)
        print("Median ms. Small: 10 grants, 200 entries. Large: 10,000 grants, 100,000 entries.")
        for name in small:
            # In turns, so that other work on the machine weighs on both alike.
            pairs = [
                (await milliseconds(small[name]), await milliseconds(large[name]))
                for _ in range(ROUNDS)
            ]
            few, many = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name:24} small {few:6.2f}   large {many:6.2f}   ratio {many / few:.2f}")


if __name__ == "__main__":
    asyncio.run(main())
