"""One change to many assets, on both databases."""

from dataclasses import replace

import pytest

from center.access.fence import Fence
from center.access.rights import Right
from center.credentials.delivering import CredentialShow
from center.errors import Invalid
from center.history.bulk import DeleteMany, EditMany, RestoreMany
from center.history.restoring import TakeBack, Undo
from center.search.finding import Find
from center.vault.assets import Read
from center.vault.listing import List
from tests.support.samples import perform
from tests.support.vaults import encoded

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]


def limited(user, **caller):
    return replace(user, caller=replace(user.caller, **caller))


async def test_a_call_commits_a_bounded_batch(owner):
    notes = [await owner.save(f"note {number}") for number in range(51)]
    assert (await owner.run(DeleteMany(notes))).handled == 50
    assert (await owner.run(List(offset=0, deleted=True))).total == 50
    files = [await owner.save(encoded(bytes(3 * 2**20)), kind="file", title=n) for n in "ab"]
    assert (await owner.run(EditMany(files, project="scans"))).handled == 1


async def test_what_is_private_or_beyond_a_fence_is_neither_counted_nor_changed(owner, assistant):
    inside = await owner.save("tea", project="shop")
    others = [
        await owner.save("tea", project="therapy"),
        await owner.save("tea", project="shop", private=True),
    ]
    assert (await assistant.run(List(offset=0))).total == 2
    fenced = limited(assistant, fence=Fence(("shop",), False))
    assert [(await fenced.run(each)).total for each in (List(offset=0), Find(query="tea"))] == [
        1,
        1,
    ]
    done = await fenced.run(EditMany([*others, inside], add_tags=("x",)))
    assert done.changed == 1
    assert {each.reason for each in done.skipped} == {"There is nothing with the id {asset}."}
    assert (await fenced.run(EditMany([inside], project="therapy"))).changed == 0
    assert len((await fenced.run(TakeBack(done.batch))).reverted) == 1
    assert (await owner.run(List(offset=0, tags=("x",)))).total == 0


async def test_a_card_goes_and_returns_with_its_secret(owner):
    card = (await perform(owner, "token_card", {"title": "CI", "token": "s3cret"}))["asset"]
    deleted = await owner.run(DeleteMany([card]))
    assert (await owner.run(List(offset=0))).total == 0
    await owner.run(TakeBack(deleted.batch))
    assert (await owner.run(List(offset=0))).total == 2
    await owner.run(DeleteMany([card]))
    restored = await owner.run(RestoreMany([card]))
    assert (await owner.run(CredentialShow(card))).secrets
    await owner.run(TakeBack(restored.batch))
    assert (await owner.run(List(offset=0))).total == 0


async def test_taking_back_is_for_the_author_and_grants_no_right(owner, assistant):
    note = await assistant.save("tea")
    deleted = await owner.run(DeleteMany([note]))
    assert (await assistant.run(TakeBack(deleted.batch))).reverted == []
    writer = limited(owner, rights=Right.READ | Right.WRITE)
    report = await writer.run(TakeBack((await writer.run(RestoreMany([note]))).batch))
    assert len(report.conflicts) == 1 and await owner.run(Read(note))
    with pytest.raises(Invalid):
        await owner.run(TakeBack("1-x"))


async def test_a_change_that_was_taken_back_does_not_block_undoing_a_writer(owner, assistant):
    note = await assistant.save("tea")
    await owner.run(TakeBack((await owner.run(EditMany([note], add_tags=("x",)))).batch))
    undone = await owner.run(Undo(0, connection=assistant.caller.author.connection))
    assert [each.action for each in undone.reverted] == ["deleted"]


async def test_tagging_a_memory_does_not_make_it_mine(owner, assistant):
    theirs, mine = await assistant.save("tea"), await owner.save("coffee")
    await owner.run(EditMany([theirs], add_tags=("x",)))
    for wanted, ids in [
        (List(unassisted=True), [mine]),
        (List(text_writers=(assistant.caller.author.connection,), offset=0), [theirs]),
    ]:
        assert [each.id for each in (await owner.run(wanted)).assets] == ids
