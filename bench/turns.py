"""How long a neighbour's save takes during long operations. `python -m bench.turns`

The neighbour saves in another vault, every 20 ms, while each operation runs over /v1.
"""

import argparse
import asyncio
import secrets
import statistics
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from bench.report import at_most, print_table, progress, timed
from tests.support.api import STATIC, bearer
from tests.support.live import serve, succeeded, users_of
from tests.support.postgres import new_database, running_cluster
from tests.support.program import SEEDING, Program

_BUSY, _TARGET_MS, _RECORDS, _LONG_VERSIONS = "the-busy-tenant", 250, 500, 100


class Reply(msgspec.Struct):
    """Leaves the long lists undecoded, so that this process does not delay the neighbour."""

    reverted: list[msgspec.Raw] = []
    outcomes: list[msgspec.Raw] = []
    undo: str | None = None
    change: str = ""
    count: int = 0
    handled: int = 0
    changed: int = 0
    erased: int = 0


async def measure(users, count):
    rows, ids = [], [f"note{number}" for number in range(count)]

    async def run(op, **fields):
        body, headers = msgspec.json.encode({"op": op, **fields}), bearer(_BUSY)
        headers["content-type"] = "application/json"
        sent = await users.http.post("/v1/rpc", content=body, headers=headers, timeout=900)
        return msgspec.json.decode(succeeded(sent).content, type=Reply)

    async def beside(name, work):
        task, saves, started = asyncio.ensure_future(work), [], time.perf_counter()
        while not task.done():
            with timed(saves):
                await users.run("put", content={"body": secrets.token_hex(40)})
            await asyncio.wait([task], timeout=0.02)
        took, median = f"{time.perf_counter() - started:.1f} s", statistics.median(saves)
        rows.append([name, took, len(saves), f"{median:.0f} ms"])
        rows[-1] += at_most(max(saves), _TARGET_MS, " ms")
        progress(rows[-1])
        return task.result()

    async def import_all():
        for start in range(0, count, _RECORDS):
            records = [
                {"id": asset, "body": secrets.token_hex(100), "project": "old"}
                for asset in ids[start : start + _RECORDS]
            ]
            assert len((await run("import", records=records)).outcomes) == len(records)

    async def tag(rest):
        while rest:
            reply = await run("edit_many", assets=rest[:1000], add_tags=["tagged"])
            assert reply.changed == reply.handled
            rest = rest[reply.handled :]

    subject = (await users.ok("GET /v1/session", _BUSY))["subject"]
    await users.run("put", content={"body": "The first save loads what saves need."})
    await beside("Nothing", asyncio.sleep(2))
    await beside(f"Import of {count:,}", import_all())
    undone = await beside(f"Undo of {count:,}", run("undo", since=0, subject=subject))
    redone = await beside(f"Redo of {count:,}", run("redo", undo=undone.undo))
    moved = await beside(f"Rename of {count:,}", run("project_rename", project="old", to="new"))
    assert len(undone.reverted) == len(redone.reverted) == moved.count == count
    await beside(f"Tagging {count // 10:,}", tag(ids[: count // 10]))
    for _ in range(_LONG_VERSIONS):
        await run("put", asset=ids[0], content={"body": secrets.token_hex(2**19)})
    purged = await beside(f"Purge of {_LONG_VERSIONS} MiB of history", run("purge", asset=ids[0]))
    assert purged.erased > _LONG_VERSIONS
    return rows


async def main(count, on_postgresql):
    with ExitStack() as stack:
        program = Program(Path(stack.enter_context(TemporaryDirectory())))
        variables = {"MEMORIES_CENTER_GRANTS": f"{STATIC}:allow_all,{_BUSY}:allow_all:busy"}
        if on_postgresql:
            cluster = stack.enter_context(running_cluster())
            variables["DATABASE_URL"] = await new_database(cluster.url)
        seeded = program.run("seed-admin", **program.settings(), **variables, **SEEDING)
        assert seeded.returncode == 0, seeded.stderr
        stack.enter_context(serve(program, **variables))
        async with users_of(program) as users:
            rows = await measure(users, count)
    print_table(["During", "Took", "Saves", "Median", "Slowest", "Target", ""], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30_000)
    parser.add_argument("--postgresql", action="store_true", help="on a throwaway cluster")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.count, arguments.postgresql))
