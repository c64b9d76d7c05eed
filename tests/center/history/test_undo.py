"""Undo among several writers, and taking it back. `test_undo_model.py` tries random histories."""

import pytest
from msgspec import structs

from center.access.caller import Author
from center.errors import Forbidden, NotFound
from center.history.restoring import Reapply, Redo, Undo, UndoList
from center.history.verifying import Verify
from center.vault.assets import Delete, Put
from center.vault.content import Fields
from center.vault.listing import List
from tests.support.vaults import revisions_of, signing_as

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]

UNDO, UNDO_OTHER = Undo(0, "connection-1"), Undo(0, "connection-2")


@pytest.fixture
def other(assistant):
    return signing_as(assistant, Author("owner:1", "connection-2"))


async def bodies(user):
    return sorted(each.body for each in (await user.run(List())).assets)


@pytest.mark.parametrize("forgets", [False, True])
async def test_the_owners_correction_returns(owner, assistant, forgets):
    asset = await owner.save("Lives in Porto", await assistant.save("Lives in Lisbon"))
    await (assistant.run(Delete(asset)) if forgets else assistant.save("garbage", asset))
    done = await owner.run(UNDO)
    [outcome] = done.reverted
    assert (outcome.title, outcome.before) == ("Lives in Porto", "" if forgets else "garbage")
    assert (done.conflicts, await bodies(owner)) == ([], ["Lives in Porto"])
    assert (await owner.run(UNDO)).conflicts == []


async def test_one_undo_does_not_stand_in_the_way_of_the_next(owner, assistant, other):
    asset = await assistant.save("early", await owner.save("mine"))
    owner.center.store.clock.advance(10)
    await other.save("theirs", await assistant.save("late", asset))
    narrow = Undo(owner.center.store.now(), "connection-1")
    for undo, text in [(UNDO_OTHER, "late"), (narrow, "early"), (UNDO, "mine")]:
        assert (await owner.run(undo)).conflicts == []
        assert await bodies(owner) == [text]


async def test_a_version_that_the_owner_chose_by_hand_stays(owner, assistant):
    asset = await assistant.save("two", await assistant.save("one"))
    await owner.run(Reapply(asset, (await revisions_of(owner, asset))[0]))
    assert len((await owner.run(UNDO)).conflicts) == 1
    assert await bodies(owner) == ["one"]


async def test_the_owner_can_undo_an_undo_that_the_assistant_ran(owner, assistant):
    await assistant.save("good")
    owner.center.store.clock.advance(10)
    await assistant.run(UNDO)
    await owner.run(Undo(owner.center.store.now(), "connection-1"))
    assert await bodies(owner) == ["good"]


async def test_what_came_after_the_preview_is_left(owner, assistant):
    edited = await assistant.save("previewed", await owner.save("mine"))
    await assistant.save("unwanted")
    preview = await owner.run(structs.replace(UNDO, dry_run=True))
    await assistant.save("edited later", edited)
    await assistant.save("saved later")
    done = await owner.run(structs.replace(UNDO, until=preview.sequence))
    assert [each.action for each in done.conflicts] == ["It changed after the preview."]
    assert await bodies(owner) == ["edited later", "saved later"]


async def test_a_fact_stays_until_all_who_saved_it_are_undone(owner, assistant, other):
    save = Put(Fields(body="green tea"), unless_duplicate=True)
    first = await assistant.run(save)
    assert await other.run(save) == structs.replace(first, duplicate=True)
    [conflict] = (await owner.run(UNDO)).conflicts
    assert conflict.action == "Someone else saved the same."
    assert len((await owner.run(UNDO_OTHER)).kept) == 1
    assert await bodies(owner) == ["green tea"]
    await owner.run(UNDO)
    assert await bodies(owner) == []


async def test_several_connections_are_undone_as_one_writer(owner, assistant, other):
    await assistant.save("three", await other.save("two", await assistant.save("one")))
    both = Undo(0, connections=("connection-1", "connection-2"))
    with pytest.raises(Forbidden, match="admin"):
        await assistant.run(both)
    await owner.run(both)
    assert await bodies(owner) == []


async def test_redo_takes_a_whole_undo_back_once(owner, assistant):
    edited, forgotten, corrected = [await owner.save(text) for text in ("a", "b", "c")]
    for asset in (edited, corrected, None):
        await assistant.save("theirs", asset)
    await assistant.run(Delete(forgotten))
    undo = (await owner.run(UNDO)).undo
    await owner.save("corrected", corrected)
    assert [(each.undo, each.count) for each in (await owner.run(UndoList())).undos] == [(undo, 4)]
    assert (await assistant.run(UndoList())).undos == []
    with pytest.raises(NotFound):
        await assistant.run(Redo(undo))

    done = await owner.run(Redo(undo))
    assert [each.asset for each in done.conflicts] == [corrected]
    assert await bodies(owner) == ["corrected", "theirs", "theirs"]
    assert (await owner.run(UndoList())).undos == []
    await owner.run(UNDO)
    assert (await owner.run(Redo(undo))).reverted == []
    assert await bodies(owner) == ["a", "b", "corrected"]
    assert (await owner.run(Verify())).ok


async def test_a_duplicate_save_after_the_preview_still_counts(owner, assistant, other):
    preview = await owner.run(structs.replace(UNDO_OTHER, dry_run=True))
    for writer in (assistant, other):
        await writer.run(Put(Fields(body="green tea"), unless_duplicate=True))
    await owner.run(structs.replace(UNDO_OTHER, until=preview.sequence))
    await owner.run(UNDO)
    assert await bodies(owner) == ["green tea"]


async def test_the_log_names_only_the_connections_that_wrote(owner, assistant):
    await assistant.save("tea")
    await owner.run(Undo(0, connections=("connection-1", "idle")))
    assert [each.writers for each in (await owner.run(UndoList())).undos] == [["connection-1"]]
