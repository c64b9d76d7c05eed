"""Every page says how far a long operation is, and offers to carry an interrupted one on."""

import pytest

from center.vault.turns import Turns
from tests.gateway.web.test_selection import fill, submit, total


class Killed(Exception):
    pass


async def interrupt(monkeypatch, request):
    carry_on = Turns._carry_on

    async def killed_after_a_step(turns):
        if turns._record:
            raise Killed
        await carry_on(turns)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("center.vault.turns.STEP_SECONDS", 0)
        patch.setattr(Turns, "_carry_on", killed_after_a_step)
        await request


async def test_an_interrupted_take_back_is_shown_and_carried_on(join, center, monkeypatch):
    member, other = await join("rwd"), await join("rwd")
    await fill(member, 3)
    records = [{"key": f"k{number}", "body": f"{number}"} for number in range(60)]
    batch = (await member.run("import", records=records)).batch
    await interrupt(monkeypatch, member.run("take_back", batch=batch))
    running = (await member.get("/app/progress")).text
    assert "50 of 60" in running and "Carry on" not in running
    assert "50 of 60" not in (await other.get("/app/")).text

    center.store.clock.advance(10)
    finished = await submit(member, await member.get("/app/trash"), "Carry on")
    assert "It is finished." in finished.text and "50 of 60" not in finished.text
    assert await total(member) == 3


async def test_carrying_on_an_erasure_does_not_claim_the_whole_selection(join, center, monkeypatch):
    member = await join("allow_all")
    await fill(member, 8)
    ids = [asset.id for asset in (await member.run("list")).assets]
    await member.run("delete_many", assets=ids)
    await interrupt(monkeypatch, member.run("purge_many", assets=ids))

    center.store.clock.advance(10)
    finished = await submit(member, await member.get("/app/"), "Carry on")
    assert "It is finished." not in finished.text and "select them again" in finished.text
    assert finished.url.path == "/app/trash" and await total(member, deleted=True) == 3
