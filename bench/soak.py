"""Whether a steady mixed load brings errors, or growth in memory. `python -m bench.soak`

Each save is followed by the purge of the oldest note, so the vault's live size never changes.
"""

import argparse
import asyncio
import random
import time
from collections import Counter, deque
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.notes import is_note, note
from tests.support.api import STATIC
from tests.support.live import resident_mib, serve, succeeded, users_of
from tests.support.program import Program

_PEOPLE, _NOTES_EACH = 4, 100
_numbers = count(100_000)


class Person:
    """Only it changes its notes, so it knows what each reply must say."""

    def __init__(self, users, assistant):
        self.users, self.assistant = users, assistant
        self.notes = deque()

    async def save(self):
        text = note(next(_numbers))
        memory = (await self.assistant.call("memory_save", content=text))["memory"]
        assert memory["content"] == text, memory
        self.notes.append((memory["id"], text))

    async def replace(self):
        await self.save()
        oldest, _ = self.notes.popleft()
        assert (await self.assistant.call("memory_forget", id=oldest))["id"] == oldest
        assert (await self.users.run("purge", asset=oldest))["erased"]

    async def update(self):
        place, text = random.randrange(len(self.notes)), note(next(_numbers))
        asset, _ = self.notes[place]
        updated = await self.assistant.call("memory_update", id=asset, content=text)
        assert updated["memory"]["content"] == text, updated
        self.notes[place] = asset, text

    async def recall(self):
        asset, text = random.choice(self.notes)
        found = (await self.assistant.call("memory_recall", query=text[:200]))["results"]
        assert (asset, text) in [(each["id"], each["content"]) for each in found], text

    async def get(self):
        asset, text = random.choice(self.notes)
        assert (await self.assistant.call("memory_get", id=asset))["memory"]["content"] == text

    async def list(self):
        listed = (await self.assistant.call("memory_list", limit=10))["memories"]
        assert len(listed) == 10 and all(is_note(each["content"]) for each in listed), listed

    async def refresh(self):
        before = self.assistant.refresh_token
        assert succeeded(await self.assistant.refresh()).json()["refresh_token"] != before

    async def read_by_rpc(self):
        asset, text = random.choice(self.notes)
        assert (await self.users.run("read", asset=asset))["body"] == text

    async def lend(self):
        grant = await self.users.ok("POST /v1/grants", STATIC, minutes=1)
        assert (await self.users.ok("GET /v1/session", grant["token"]))["can_read"]
        await self.users.ok(f"DELETE /v1/grants/{grant['id']}")

    async def browse(self):
        asset, text = random.choice(self.notes)
        number = text.split()[0]
        assert asset in succeeded(await self.users.browser.open(f"/app/?q={number}")).text
        assert text in succeeded(await self.users.browser.open(f"/app/memories/{asset}")).text


_MIX = {
    Person.recall: 30,
    Person.get: 25,
    Person.replace: 8,
    Person.update: 8,
    Person.list: 8,
    Person.read_by_rpc: 10,
    Person.browse: 5,
    Person.refresh: 4,
    Person.lend: 2,
}


async def work(person, seconds, pause, errors):
    end = time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        [action] = random.choices(list(_MIX), _MIX.values())
        try:
            await action(person)
        except Exception as error:
            errors[action.__name__] += 1
            print(f"{action.__name__}: {error!r:.300}", flush=True)
        await asyncio.sleep(started + pause - time.monotonic())


async def soak(program, minutes, rate):
    """Returns the number of errors."""
    program.seed()
    errors, sent = Counter(), Counter()

    async def count_request(request):
        sent[minute] += 1

    with serve(program) as server:
        async with users_of(program) as users:
            people = [Person(users, await users.connect()) for _ in range(_PEOPLE)]
            for person in people * _NOTES_EACH:
                await person.save()
            users.http.event_hooks["request"].append(count_request)
            print("| Minute | Requests | Errors so far | RSS, MiB |\n|---|---|---|---|")
            for minute in range(1, minutes + 1):
                await asyncio.gather(*(work(each, 60, _PEOPLE / rate, errors) for each in people))
                row = f"{minute} | {sent[minute]} | {errors.total()} | {resident_mib(server):.1f}"
                print(f"| {row} |", flush=True)
            assert (await users.run("verify"))["ok"]
        logged = [line for line in server.log.splitlines() if '"level":"info"' not in line]
    print(f"{sent.total():,} requests, {errors.total()} errors, {len(logged)} complaints logged")
    print(*logged[:10], sep="\n")
    return errors.total() + len(logged)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--rate", type=float, default=20, help="the most actions in a second")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        failures = asyncio.run(soak(Program(Path(folder)), options.minutes, options.rate))
    raise SystemExit(bool(failures))
