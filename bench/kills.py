"""Whether SIGKILL amid parallel writes loses any that was acknowledged. `python -m bench.kills`

The kernel outlives each kill, so this shows nothing about a loss of power.
"""

import argparse
import asyncio
import random
import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import msgspec

from center.access import chain
from tests.support.api import STATIC
from tests.support.live import serve, succeeded, users_of
from tests.support.program import Program

KINDS = ("save", "update", "delete", "member.add", "member.remove", "refresh")
_LONGEST_WAIT = 0.5


@dataclass
class Acknowledged:
    counts: Counter = field(default_factory=Counter)
    texts: dict[tuple[str, str], str] = field(default_factory=dict)
    """By asset and revision."""
    deleted: list[str] = field(default_factory=list)
    bearers: dict[str, int] = field(default_factory=dict)
    """The status that each must get."""
    audited: set[tuple[str, str]] = field(default_factory=set)

    def add(self, other):
        self.counts += other.counts
        self.texts |= other.texts
        self.deleted += other.deleted
        self.bearers |= other.bearers
        self.audited |= other.audited


async def write_memories(assistant, acknowledged):
    async def write(kind, **arguments):
        # The longest span many pages of the database.
        text = f"note {secrets.token_hex(random.choice((20, 200, 20_000)))}"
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
    succeeded(await assistant.refresh())
    acknowledged.counts["refresh"] += 1
    await asyncio.sleep(0.1)  # A connection's refreshes are limited.


async def write_until_killed(server, users, assistant):
    """The kill comes at a random moment after each kind of write has been acknowledged."""
    acknowledged = Acknowledged()

    async def repeat(write):
        with suppress(httpx2.TransportError):
            while True:
                await write(acknowledged)
        assert killed.is_set(), f"A connection failed before the kill. {server.log[-2000:]}"

    killed = asyncio.Event()
    writers = [partial(write_memories, assistant)] * 4
    writers += [partial(change_access, users), partial(refresh, assistant)]
    async with asyncio.TaskGroup() as group:
        for write in writers:
            group.create_task(repeat(write))
        while not all(acknowledged.counts[kind] for kind in KINDS):
            await asyncio.sleep(0.01)
        await asyncio.sleep(random.uniform(0, _LONGEST_WAIT))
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


async def survive(program, kills):
    """Each start checks what the last acknowledged, and the final one checks everything again."""
    program.seed()
    assistant, latest, everything = None, Acknowledged(), Acknowledged()
    async with users_of(program) as users:
        for kill in range(1, kills + 1):
            with serve(program) as server:
                assistant = assistant or await users.connect()
                await check(users, assistant, latest)
                await assistant.tools()  # The first call loads the SDK, and no write waits on it.
                latest = await write_until_killed(server, users, assistant)
            everything.add(latest)
            print(f"Kill {kill}: {latest.counts.total()} writes acknowledged", flush=True)
        with serve(program):
            await check(users, assistant, everything)
            revisions, entries = await verify(users, everything)
    print(f"None of {everything.counts.total():,} writes was lost: {dict(everything.counts)}")
    print(f"{revisions:,} signatures and {entries:,} audit entries verify.")
    return everything


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=100)
    with TemporaryDirectory() as folder:
        asyncio.run(survive(Program(Path(folder)), parser.parse_args().kills))
