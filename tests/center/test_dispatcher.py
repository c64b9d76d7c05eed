import asyncio

import pytest

from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge, Unavailable
from center.search.operations import Search
from center.vault.assets import Delete, Put, Read, ReadMany
from center.vault.content import MAX_BODY_BYTES, Fields
from tests.support.center import ORDINARY, on_disk, user_of

pytest_plugins = ["tests.support.center"]

SECRETS = ORDINARY | Right.SECRETS


async def test_an_operation_needs_its_right_and_no_other_will_do(user):
    asset = await user.save("tea")
    table = {
        Read(asset): Right.READ,
        ReadMany((asset,)): Right.READ,
        Search("tea"): Right.READ,
        Put(Fields(body="coffee"), asset): Right.WRITE,
        Delete(asset): Right.DELETE,
    }
    for operation, right in table.items():
        with pytest.raises(Forbidden, match=right.describe()):
            await user.holding(SECRETS & ~right).run(operation)
        assert await user.holding(right).run(operation)


async def test_the_table_of_operations_is_closed(user):
    class Sudo(Read, tag="sudo", frozen=True):
        pass

    with pytest.raises(Forbidden):
        await user.holding(~Right.NONE).run(Sudo(await user.save("tea")))


@pytest.mark.parametrize("because", ["private", "deleted", "in another vault"])
async def test_what_a_caller_may_not_see_does_not_exist(center, user, because):
    writer = await user_of(center, "work" if because == "in another vault" else "default", SECRETS)
    asset = await writer.save("tea", private=because == "private")
    if because == "deleted":
        await writer.run(Delete(asset))
    for operation in (Read(asset), Put(Fields(body="x"), asset, "stale"), Delete(asset)):
        with pytest.raises(NotFound, match=f"^There is nothing with the id {asset}.$"):
            await user.run(operation)
    with pytest.raises(Invalid, match="link"):
        await user.save("x", links=(asset,))
    assert (await user.run(ReadMany((asset,)))).assets == []
    assert await user.find("tea") == []
    assert not (await user.run(Put(Fields(body="tea"), unless_duplicate=True))).duplicate


async def test_a_refused_write_stores_nothing(user, tmp_path):
    asset = await user.save("tea")
    for rights, put, error in [
        (ORDINARY, Put(Fields(body=" ")), Invalid),
        (ORDINARY, Put(Fields(body="x", private=True)), Forbidden),
        (ORDINARY, Put(Fields(kind="card"), asset), Invalid),
        (ORDINARY, Put(Fields(body="é" * (MAX_BODY_BYTES // 2 + 1))), TooLarge),
    ]:
        with pytest.raises(error):
            await user.holding(rights).run(put)
    assert on_disk(tmp_path, "SELECT count(*) FROM revisions") == [(1,)]


async def test_an_expected_revision_without_an_asset_creates_nothing(user):
    with pytest.raises(Invalid, match="`asset`"):
        await user.run(Put(Fields(body="tea"), expected_revision="abc"))


async def test_an_update_keeps_what_it_omits(center, user):
    asset = await user.save("tea", title="Drink", tags=("food",))
    center.store.clock.advance(5)
    await user.save("coffee", asset)
    read = await user.run(Read(asset))
    assert (read.title, read.body, read.tags) == ("Drink", "coffee", ("food",))
    assert read.updated_at - read.created_at == 5


async def test_of_writers_that_expect_one_revision_only_one_wins(user):
    first = await user.run(Put(Fields(body="tea")))
    puts = [Put(Fields(body=str(n)), first.asset, first.revision) for n in range(10)]
    outcomes = await asyncio.gather(*map(user.run, puts), return_exceptions=True)
    [won] = [outcome for outcome in outcomes if not isinstance(outcome, Conflict)]
    with pytest.raises(Conflict):
        await user.run(Delete(first.asset, first.revision))
    assert (await user.run(Read(first.asset))).revision == won.revision


@pytest.mark.parametrize("step", ["UPDATE ON vaults", "INSERT ON revisions", "INSERT ON assets"])
async def test_a_write_that_fails_at_any_step_leaves_nothing(user, tmp_path, step):
    on_disk(tmp_path, f"CREATE TRIGGER fail BEFORE {step} BEGIN SELECT RAISE(FAIL, 'full'); END")
    with pytest.raises(Unavailable):
        await user.save("tea")
    left = "SELECT sequence, (SELECT count(*) FROM revisions) FROM vaults"
    assert on_disk(tmp_path, left) == [(0, 0)]
    on_disk(tmp_path, "DROP TRIGGER fail")
    assert [await user.save("tea")] == await user.find("tea")
