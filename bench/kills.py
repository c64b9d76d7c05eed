"""Whether SIGKILL amid parallel writes loses any that was acknowledged. `python -m bench.kills`

Each kill also interrupts a long operation, which must end whole when its request is repeated.
The kernel outlives each kill, so this shows nothing about a loss of power.
"""

import argparse
import asyncio
import random
import secrets
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import msgspec

from bench.forked import serve_forked
from bench.long_operations import LONG_KINDS, Round
from center.access import chain
from tests.support.api import ACCESS, STATIC
from tests.support.live import succeeded, users_of
from tests.support.postgres import new_database, running_cluster
from tests.support.program import SEEDING, Program

KINDS = ("save", "update", "delete", "member.add", "member.remove", "refresh")
_IMPORTED = ("bench.forked", "tests.support.live", "tests.support.postgres")
_KILLS_PER_STORE = 104
"""A start verifies the whole audit chain, so a long run moves on to a new store."""


@dataclass
class Acknowledged:
    counts: Counter = field(default_factory=Counter)
    texts: dict[tuple[str, str], str] = field(default_factory=dict)
    """By asset and revision."""
    deleted: list[str] = field(default_factory=list)
    bearers: dict[str, int] = field(default_factory=dict)
    """The status that each must get."""
    audited: set[tuple[str, str]] = field(default_factory=set)
    interrupted: Counter = field(default_factory=Counter)
    """The long operations that a kill left partly done."""

    def add(self, other):
        self.counts += other.counts
        self.texts |= other.texts
        self.deleted += other.deleted
        self.bearers |= other.bearers
        self.audited |= other.audited
        self.interrupted += other.interrupted


async def write_memories(assistant, acknowledged):
    async def write(kind, **arguments):
        # The longest span many pages of the database. No word is long enough to be taken for a
        # credential, or each start would spend seconds on loading the rules for those.
        text = f"note {secrets.token_bytes(random.choice((20, 200, 20_000))).hex(' ', 4)}"
        memory = (await assistant.call(f"memory_{kind}", content=text, **arguments))["memory"]
        acknowledged.texts[memory["id"], memory["revision"]] = text
        acknowledged.counts[kind] += 1
        return memory["id"]

    await write("update", id=await write("save"))
    doomed = await write("save")
    await assistant.call("memory_forget", id=doomed)
    acknowledged.deleted.append(doomed)
    acknowledged.counts["delete"] += 1


async def change_access(users, acknowledged):
    def record(action, name):
        acknowledged.audited.add((action, name))
        acknowledged.counts[action] += 1

    kept, doomed = secrets.token_hex(8), secrets.token_hex(8)
    acknowledged.bearers[(await users.ok("POST /v1/members", id=kept))["token"]] = 200
    record("member.add", kept)
    token = (await users.ok("POST /v1/members", id=doomed))["token"]
    record("member.add", doomed)
    await users.ok(f"DELETE /v1/members/{doomed}")
    acknowledged.bearers[token] = 401
    record("member.remove", doomed)


async def refresh(assistant, acknowledged):
    if (reply := await assistant.refresh()).status_code != 429:  # Refreshes are limited.
        succeeded(reply)
        acknowledged.counts["refresh"] += 1
    await asyncio.sleep(0.1)


async def write_until_killed(server, users, assistant, long, longest_wait):
    """The kill comes at a random moment of the long operation, after each kind of short write."""
    acknowledged = Acknowledged()

    async def repeat(write):
        with suppress(httpx2.TransportError):
            while True:
                await write(acknowledged)
        assert killed.is_set(), f"A connection failed before the kill. {server.log[-2000:]}"

    async def send_long():
        with suppress(httpx2.TransportError):
            await long.send()
            return
        assert killed.is_set(), f"A connection failed before the kill. {server.log[-2000:]}"

    killed = asyncio.Event()
    writers = [partial(write_memories, assistant)] * 4
    writers += [partial(change_access, users), partial(refresh, assistant)]
    async with asyncio.TaskGroup() as group:
        for write in writers:
            group.create_task(repeat(write))
        while not all(acknowledged.counts[kind] for kind in KINDS):
            await asyncio.sleep(0.01)
        group.create_task(send_long())
        await asyncio.sleep(random.uniform(0, longest_wait))
        killed.set()
        server.process.kill()
    return acknowledged


async def check(users, assistant, acknowledged):
    # A token of a generation that the store has lost is refused.
    succeeded(await assistant.refresh())
    for (asset, revision), text in acknowledged.texts.items():
        stored = await users.run("archive_read", asset=asset, revision=revision)
        assert stored["body"] == text, f"{asset} has other text at {revision}."
    for asset in acknowledged.deleted:
        read = await users.send("POST /v1/rpc", STATIC, op="read", asset=asset)
        assert read.status_code == 404, f"{asset} is no longer deleted."
    for token, status in acknowledged.bearers.items():
        session = await users.send("GET /v1/session", token)
        assert session.status_code == status, f"A change of a member was lost: {session.text}"


async def verify(users, acknowledged):
    """Returns how many revisions and audit entries there are."""
    verified = await users.run("verify")
    assert verified["ok"], verified["problems"]
    lines = succeeded(await users.send("GET /v1/audit?format=jsonl")).content
    entries = msgspec.json.Decoder(chain.Entry).decode_lines(lines)
    head = chain.Head(**await users.ok("GET /v1/audit/head"))
    head.check_signature()
    assert chain.follow(chain.Point(), entries) == chain.Point(head.sequence, head.hash)
    lost = acknowledged.audited - {(entry.action, entry.subject) for entry in entries}
    assert not lost, f"Audit entries were lost: {lost}"
    return verified["revisions"], len(entries)


async def survive(program, kills, first=1, **variables):
    """Each start checks what the last acknowledged, and the final one checks everything again."""
    variables = program.settings() | ACCESS | {"MCP_RATE_LIMIT": "0"} | variables
    seeded = program.run("seed-admin", **variables, **SEEDING)
    assert seeded.returncode == 0, seeded.stderr
    assistant, latest, everything = None, Acknowledged(), Acknowledged()
    waits = dict.fromkeys(LONG_KINDS, 0.3)

    def serve(*rounds):
        grants = ",".join([f"{STATIC}:allow_all", *(each.grant for each in rounds)])
        return serve_forked(program, _IMPORTED, **variables | {"MEMORIES_CENTER_GRANTS": grants})

    async def finish(long):
        # The waits follow the machine, so that most kills land inside the operation.
        outcome = await long.finish()
        waits[long.kind] *= {"untouched": 2, "partial": 1, "whole": 0.6}[outcome]
        everything.interrupted[long.kind] += outcome == "partial"

    async with users_of(program) as users:
        long, following = Round(users), Round(users)
        for kill in range(first, first + kills):
            with serve(long, following) as server:
                assistant = assistant or await users.connect()
                await check(users, assistant, latest)
                if long.kind:
                    await finish(long)
                if long.is_last:
                    long, following = following, Round(users)
                await long.prepare()
                latest = await write_until_killed(server, users, assistant, long, waits[long.kind])
            everything.add(latest)
            print(f"Kill {kill}, in {long.kind}: {latest.counts.total()} writes", flush=True)
        with serve(long, following):
            await finish(long)
            await check(users, assistant, everything)
            revisions, entries = await verify(users, everything)
    print(f"{revisions:,} signatures and {entries:,} audit entries verify.")
    return everything


async def main(kills, on_postgresql):
    everything = Acknowledged()
    with ExitStack() as stack:
        cluster = stack.enter_context(running_cluster()) if on_postgresql else None
        for done in range(0, kills, _KILLS_PER_STORE):
            variables = {"DATABASE_URL": await new_database(cluster.url)} if cluster else {}
            with TemporaryDirectory() as folder:
                count = min(_KILLS_PER_STORE, kills - done)
                survived = await survive(Program(Path(folder)), count, done + 1, **variables)
            everything.add(Acknowledged(survived.counts, interrupted=survived.interrupted))
    print(f"None of {everything.counts.total():,} writes was lost: {dict(everything.counts)}")
    halfway = everything.interrupted
    print(f"All {kills:,} long operations ended whole.")
    print(f"A kill had left {halfway.total():,} of them partly done: {dict(halfway)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=100)
    parser.add_argument("--postgresql", action="store_true", help="on a throwaway cluster")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.kills, arguments.postgresql))
