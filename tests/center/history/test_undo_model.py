"""Random writers, undos and redos against a model that keeps each memory as a list of writes."""

import asyncio
import itertools
import secrets
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from center.access.caller import Author
from center.history.restoring import Reapply, Redo, Undo
from center.vault.assets import Delete, Put
from center.vault.content import Fields
from center.vault.listing import List
from tests.support.center import center_in, user_of
from tests.support.vaults import as_owner, signing_as

pytestmark = pytest.mark.slow

ASSISTANTS = st.sampled_from("XY")
WRITERS, PICK = st.sampled_from("XXYYO"), st.integers(0, 5)


@dataclass(frozen=True)
class Write:
    writer: str
    time: int
    text: str | None
    """None forgets."""
    revision: str


class Undoing(RuleBasedStateMachine):
    def __init__(self, run, center):
        super().__init__()
        self.run, self.clock = run, center.store.clock
        user = run(user_of(center, secrets.token_hex(8)))
        self.users = {name: signing_as(user, Author("owner:1", name)) for name in "XY"}
        self.owner = self.users["O"] = as_owner(user)
        self.writes, self.repeats, self.undos = {}, set(), []
        self.numbers, self.times = itertools.count(), [0]

    def text(self, asset):
        return self.writes[asset][-1].text if self.writes[asset] else None

    def pick(self, number, *, live):
        assets = [asset for asset in self.writes if bool(self.text(asset)) == live]
        return assets[number % len(assets)] if assets else None

    def write(self, writer, operation, text):
        self.clock.advance(1)
        self.times.append(now := int(self.clock()))
        written = self.run(self.users[writer].run(operation))
        earlier = self.writes.get(written.asset, ())
        self.writes[written.asset] = (*earlier, Write(writer, now, text, written.revision))

    @rule(writer=WRITERS, number=PICK)
    def save(self, writer, number):
        text, asset = f"text {next(self.numbers)}", self.pick(number, live=True) if number else None
        self.write(writer, Put(Fields(body=text), asset), text)

    @rule(writer=WRITERS, number=PICK)
    def forget(self, writer, number):
        if asset := self.pick(number, live=True):
            self.write(writer, Delete(asset), None)

    @rule(writer=WRITERS, number=PICK)
    def restore(self, writer, number):
        asset = self.pick(number, live=False)
        for old in [write for write in self.writes.get(asset, ()) if write.text][-1:]:
            self.write(writer, Reapply(asset, old.revision), old.text)

    @rule(writer=ASSISTANTS, number=PICK)
    def save_the_same(self, writer, number):
        asset = self.pick(number, live=True)
        if asset and self.writes[asset][-1].writer != writer:
            repeat = Put(Fields(body=self.text(asset)), unless_duplicate=True)
            assert self.run(self.users[writer].run(repeat)).duplicate
            self.repeats.add((writer, int(self.clock()), self.writes[asset][-1].revision))

    @rule(writer=ASSISTANTS, start=st.integers(0, 20))
    def undo(self, writer, start):
        since = self.times[start] if start < len(self.times) else 0
        before, texts = dict(self.writes), {asset: self.text(asset) for asset in self.writes}
        repeats = {each for each in self.repeats if each[0] == writer and each[1] >= since}
        self.repeats -= repeats
        also_saved = {revision for *_, revision in self.repeats}
        for asset, writes in before.items():
            while writes and writes[-1].writer == writer and writes[-1].time >= since:
                if writes[-1].revision in also_saved:
                    break
                writes = writes[:-1]
            if writes or texts[asset]:  # What it created and forgot needs no undoing.
                self.writes[asset] = writes

        undo = Undo(since, writer)
        planned = self.run(self.owner.run(Undo(since, writer, dry_run=True)))
        done = self.run(self.owner.run(undo))
        assert (planned.reverted, planned.conflicts) == (done.reverted, done.conflicts)
        changed = {a: self.text(a) or "" for a in texts if self.text(a) != texts[a]}
        assert {outcome.asset: outcome.after for outcome in done.reverted} == changed
        if done.undo:
            moves = {a: (before[a], self.writes[a]) for a in before if before[a] != self.writes[a]}
            self.undos.append((done.undo, moves, repeats))

    @precondition(lambda self: self.undos)
    @rule(number=PICK)
    def redo(self, number):
        undo, moves, repeats = self.undos.pop(number % len(self.undos))
        self.run(self.owner.run(Redo(undo)))
        self.repeats |= repeats
        for asset, (before, after) in moves.items():
            if self.writes[asset] == after:
                self.writes[asset] = before

    @invariant()
    def the_vault_reads_as_the_model_does(self):
        listed = self.run(self.owner.run(List())).assets
        expected = {asset: self.text(asset) for asset in self.writes if self.text(asset)}
        assert {each.id: each.body for each in listed} == expected


@pytest.fixture
def running_center():
    with asyncio.Runner() as runner, tempfile.TemporaryDirectory() as folder:
        resources = AsyncExitStack()
        yield runner.run, runner.run(resources.enter_async_context(center_in(Path(folder))))
        runner.run(resources.aclose())


def test_undo_returns_to_the_last_text_that_someone_else_wrote(running_center):
    options = settings(
        max_examples=25,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Undoing(*running_center), settings=options)
