import asyncio

import pytest

from center.access.locking import Rekey, Status, Unlock
from center.access.principal import OPERATOR
from center.errors import (
    Forbidden,
    LimitReached,
    Locked,
    RestartRequired,
    Unavailable,
    WrongPassword,
)
from gateway.errors import BadSettings
from tests.support.center import PASSWORD, on_disk

NEW = "another password altogether"


async def test_a_lock_refuses_content_and_new_access_and_revokes_nothing(team):
    grant, request = await team.issue("ann", scope="rw"), await team.approved()
    user = await team.user(grant)
    saved = await user.save("a walnut")
    assert await user.find("walnut") == [saved]
    assert await team.locking.lock(OPERATOR) == Status(locked=True, restart_required=False)
    assert (team.store._key, team.store._vault_keys, team.center._indexes._open) == (None, {}, {})
    for call in (
        user.find("walnut"),
        user.save("a pecan"),
        team.issue("op"),
        team.do("rita", "claim", request),
        team.add("a"),
        team.set("ed", scope="r"),
    ):
        with pytest.raises(Locked):
            await call
    await team.members.remove(OPERATOR, "ed")
    assert len((await team.members.find(OPERATOR)).members) == 5
    await team.locking.unlock(OPERATOR, Unlock(PASSWORD))
    assert await user.find("walnut") == [saved]


async def test_the_lock_survives_a_restart(team):
    await team.locking.lock(OPERATOR)
    await team.restart()
    assert team.store.is_locked


async def test_only_the_operator_locks_unlocks_and_rekeys(team):
    owner, locking = await team.who("olga"), team.locking
    for call in (
        locking.status(owner),
        locking.lock(owner),
        locking.unlock(owner, Unlock(PASSWORD)),
        locking.rekey(owner, Rekey(PASSWORD, NEW)),
    ):
        with pytest.raises(Forbidden, match="operator"):
            await call


async def test_a_wrong_password_backs_off_exponentially_until_the_right_one(team):
    await team.locking.lock(OPERATOR)
    for waits in ([2, 4, 8], [2]):
        for wait in waits:
            with pytest.raises(WrongPassword):
                await team.locking.unlock(OPERATOR, Unlock("wrong"))
            await team.restart()
            with pytest.raises(LimitReached) as refusal:
                await team.locking.unlock(OPERATOR, Unlock(PASSWORD))
            assert refusal.value.retry_after == wait
            team.clock.advance(wait)
        assert not (await team.locking.unlock(OPERATOR, Unlock(PASSWORD))).locked


async def test_of_parallel_guesses_one_is_tried(team):
    guesses = (team.locking.rekey(OPERATOR, Rekey(str(number), NEW)) for number in range(20))
    refusals = [type(error) for error in await asyncio.gather(*guesses, return_exceptions=True)]
    assert (refusals.count(WrongPassword), refusals.count(LimitReached)) == (1, 19)


async def test_a_full_disk_locks_the_store_until_a_restart_and_the_operator_can_read(team):
    async def fill_the_disk():
        for _ in range(20):
            await team.ask("rita", reason="é" * 1000)

    async with team.store.write() as transaction:
        await transaction.exec_driver_sql("PRAGMA max_page_count = 1")  # No more than it has.
    with pytest.raises(Unavailable):
        await fill_the_disk()
    team.clock.advance(60)
    assert await team.locking.status(OPERATOR) == Status(locked=True, restart_required=True)
    for call in (
        team.locking.unlock(OPERATOR, Unlock(PASSWORD)),
        team.members.remove(OPERATOR, "ed"),
        (await team.user("ed")).find("a"),
    ):
        with pytest.raises(RestartRequired):
            await call
    assert len(await team.log(after=6)) == len((await team.requests.find(OPERATOR)).requests)
    await team.restart()
    assert await team.locking.status(OPERATOR) == Status(locked=False, restart_required=False)


async def test_rekey_rewrites_no_content_and_leaves_no_old_wrapped_key_in_the_files(team):
    def is_in_the_files(wanted):
        return any(wanted in path.read_bytes() for path in team.folder.rglob("*.db*"))

    saved = await (await team.user("ed")).save("a walnut")
    content = on_disk(team.folder, "SELECT * FROM revisions")
    [(old,)] = on_disk(team.folder, "SELECT wrapped_key FROM store")
    assert is_in_the_files(old)
    await team.locking.rekey(OPERATOR, Rekey(PASSWORD, NEW))
    assert not is_in_the_files(old)
    assert on_disk(team.folder, "SELECT * FROM revisions") == content
    with pytest.raises(BadSettings):
        await team.restart()
    await team.restart(password=NEW)
    assert await (await team.user("ed")).find("walnut") == [saved]
