"""Listing likely duplicates and conflicts, and settling them."""

import pytest

from center.access.caller import Author
from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from center.history.restoring import Reapply, Undo
from center.memory import review
from center.memory.review import Review, Settle
from center.vault.assets import Put, Read
from center.vault.content import Fields
from mcp_tools.backend import ToolError
from mcp_tools.vault.backend import VaultTools
from tests.support.center import ORDINARY, user_of
from tests.support.clock import DAY

pytest_plugins = ["tests.support.center"]
OLD, NEW = "The spare key is under the red pot", "The spare key is under the blue pot"


async def saved(user, body, **fields):
    user.center.store.clock.advance(DAY)
    return await user.save(body, **fields)


async def pairs(user, limit=10):
    pages = [await user.run(Review(limit))]
    while pages[-1].next:
        pages.append(await user.run(Review(limit, pages[-1].next)))
    return [pair for page in pages for pair in page.pairs]


async def named(user, limit=10):
    return [(pair.newer.id, pair.older.id) for pair in await pairs(user, limit)]


async def settle(user, pair, choice, **more):
    return await user.run(Settle(pair.newer.id, pair.older.id, choice, pair.seen, **more))


@pytest.fixture
async def pair(user):
    await saved(user, OLD, tags=("home", "Keys"), pinned=True)
    await saved(user, "Prefers window seats on trains")
    await saved(user, NEW, tags=("keys", "garden"), expires=2**33)
    [found] = await pairs(user)
    return found


async def test_each_pair_comes_once_however_it_is_paged(user, monkeypatch):
    first, second, third = [await saved(user, body) for body in (OLD, NEW, f"{NEW} now")]
    await user.run(Put(Fields(tags=("tagged later",)), first))
    await saved(user.holding(ORDINARY | Right.SECRETS), NEW, private=True)
    await saved(user, NEW, expires=1)
    expected = sorted([(third, second), (second, first)])
    assert sorted(await named(user)) == sorted(await named(user, 1)) == expected
    monkeypatch.setattr(review, "_MOST_EXAMINED", 1)
    assert len((await user.run(Review())).pairs) == 1
    assert sorted(await named(user.holding(ORDINARY | Right.SECRETS))) == expected


@pytest.mark.parametrize(
    ("choice", "outdated"),
    [("keep_both", None), ("keep_newer", "older"), ("keep_older", "newer"), ("merge", "older")],
)
async def test_a_choice_settles_the_pair_and_undo_brings_it_back(user, pair, choice, outdated):
    tidier = await user_of(user.center, author=Author("owner:1", connection="tidier"))
    more = {"body": "The key has moved"} if choice == "merge" else {}
    kept = await settle(tidier, pair, choice, **more)
    for side in ("newer", "older"):
        now = await user.run(Read(getattr(pair, side).id))
        assert now.superseded_by == (kept.asset if side == outdated else "")
    assert await pairs(user) == []
    await tidier.run(Undo(since=0, connection="tidier"))
    [again] = await pairs(user)
    assert (again.newer.body, again.older.body, again.seen) == (NEW, OLD, pair.seen)


async def test_restoring_one_revision_asks_again(user, pair):
    await settle(user, pair, "keep_both")
    await user.run(Reapply(pair.newer.id, pair.newer.revision))
    assert await named(user) == [(pair.newer.id, pair.older.id)]


async def test_a_merge_has_the_tags_of_both_and_what_held_for_good_does_not_expire(user, pair):
    merged = await user.run(Read((await settle(user, pair, "merge", body="Both pots")).asset))
    assert (merged.id, merged.body) == (pair.newer.id, "Both pots")
    assert (merged.tags, merged.pinned, merged.expires) == (("keys", "garden", "home"), True, 0)


async def test_a_merge_that_fails_halfway_changes_nothing(user, pair, monkeypatch):
    async def full(*_):
        raise TooLarge("The vault is full.")

    monkeypatch.setattr(review, "supersede", full)
    with pytest.raises(TooLarge):
        await settle(user, pair, "merge", body="Both pots")
    assert await pairs(user) == [pair]


@pytest.mark.parametrize("meanwhile", ["edit", "keep_both", "keep_newer"])
async def test_a_stale_choice_is_refused(user, pair, meanwhile):
    if meanwhile == "edit":
        await user.save(f"{NEW} by the door", pair.newer.id)
    else:
        await settle(user, pair, meanwhile)
    with pytest.raises(Conflict):
        await settle(user, pair, "keep_older")
    assert not (await user.run(Read(pair.newer.id))).superseded_by


async def test_settling_one_pair_does_not_make_another_stale(user, pair):
    await saved(user, f"{NEW} now")
    listed = await named(user)
    assert len(listed) == 2 and all(pair.newer.id in ids for ids in listed)
    for each in sorted(await pairs(user), key=lambda each: each.newer.written_at):
        await settle(user, each, "keep_both")
    assert not set(listed) & set(await named(user))


async def test_a_mistaken_choice_says_why(user, pair):
    newer, older = pair.newer.id, pair.older.id
    hidden = await saved(user.holding(ORDINARY | Right.SECRETS), NEW, private=True)
    for wrong, error, why in (
        (Settle(older, newer, "keep_newer"), Conflict, "written last"),
        (Settle(newer, newer, "keep_both"), Invalid, "different"),
        (Settle(newer, older, "merge", body=" "), Invalid, "needs the text"),
        (Settle(newer, older, "keep_newer", body="text"), Invalid, "Only a merge"),
        (Settle(hidden, older, "keep_both"), NotFound, "nothing with the id"),
    ):
        with pytest.raises(error, match=why):
            await user.run(wrong)
    with pytest.raises(Forbidden):
        await settle(user.holding(Right.READ), pair, "keep_both")
    assert await pairs(user) == [pair]


async def test_an_assistant_lists_and_settles_with_one_tool(user, pair):
    async def call(**arguments):
        tools = VaultTools(user.center.dispatcher, None)
        return (await tools.call(user.caller, "memory_review", arguments)).structured_content

    [listed] = (await call())["pairs"]
    assert (listed["newer"]["content"], listed["older"]["content"]) == (NEW, OLD)
    ids = {"newer": listed["newer"]["id"], "older": listed["older"]["id"], "seen": listed["seen"]}
    with pytest.raises(ToolError, match="`choice`"):
        await call(**ids)
    done = await call(**ids, choice="merge", content="Both pots")
    assert f"{pair.older.id} is outdated" in done["note"]
    assert (await user.run(Read(pair.newer.id))).body == "Both pots"
    assert await call() == {"note": "No pairs here."}
