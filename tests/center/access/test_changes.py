"""Fails each storage step of each change in turn."""

import itertools

import pytest

from center.access.locking import Rekey, Unlock
from center.access.principal import OPERATOR
from center.errors import Unavailable
from tests.support.center import PASSWORD, on_disk
from tests.support.clock import DAY

CHANGES = {
    "member.add": lambda t: t.add("new", vault="new"),
    "member.set grant.revoke grant.revoke": lambda t: t.set("ann", vault="new"),
    "member.remove grant.revoke grant.revoke": lambda t: t.members.remove(OPERATOR, "ann"),
    "grant.issue": lambda t: t.issue("op", vault="new"),
    "grant.revoke grant.revoke": lambda t: t.revoke("op", t.parent),
    "request.create": lambda t: t.ask("ed"),
    "request.approve": lambda t: t.do("ann", "approve", t.pending),
    "request.reject": lambda t: t.do("ann", "reject", t.pending),
    "request.cancel": lambda t: t.do("ed", "cancel", t.pending),
    "grant.issue request.claim": lambda t: t.do("rita", "claim", t.unclaimed),
    "request.expire request.expire": lambda t: t.clock.advance(7 * DAY) or t.requests.sweep(),
    "session.lock": lambda t: t.locking.lock(OPERATOR),
    "session.unlock": lambda t: (
        t.clock.advance(DAY) or t.locking.unlock(OPERATOR, Unlock(PASSWORD))
    ),
    "store.rekey": lambda t: (
        t.clock.advance(DAY) or t.locking.rekey(OPERATOR, Rekey(PASSWORD, "n"))
    ),
}


def everything(team):
    tables = [f"* FROM {name}" for name in ("vaults", "members", "grants", "requests")]
    parts = [*tables, "locked, wrapped_key FROM store"]
    return [on_disk(team.folder, f"SELECT {part}") for part in parts]


@pytest.mark.parametrize("actions", CHANGES)
async def test_a_change_and_its_audit_entries_are_saved_together_or_not_at_all(
    team, monkeypatch, actions
):
    team.parent = await team.issue("ann")
    await team.issue(team.parent)
    team.pending, team.unclaimed = await team.ask("ed"), await team.approved()
    if actions == "session.unlock":
        await team.locking.lock(OPERATOR)
    before, logged = everything(team), len(await team.log())

    def failing(step):
        def run(*arguments):
            if next(steps) == doomed:
                raise dialect.loaded_dbapi.OperationalError("This step fails.")
            return step(*arguments)

        return run

    dialect = team.store.database._writer.dialect
    for name in ("do_execute", "do_commit"):
        monkeypatch.setattr(dialect, name, failing(getattr(dialect, name)))
    for doomed in range(40):  # noqa: B007
        steps = itertools.count()
        try:
            await CHANGES[actions](team)
            break
        except Unavailable:
            if everything(team) != before:
                break  # Only tidying up failed, so the entries must be there.
            assert await team.log(after=logged) == []
    assert doomed >= 4
    assert everything(team) != before
    assert [entry.action for entry in await team.log(after=logged)] == actions.split()
