"""Long operations commit in steps: others write between them, and a repeat carries one on."""

import secrets
from dataclasses import replace

import pytest
from sqlalchemy import select, update

from center.access.caller import Author
from center.access.fence import Fence
from center.errors import Conflict, Locked, NotFound, TooLarge, Unauthenticated
from center.history.bulk import EditMany
from center.history.progress import ShowProgress
from center.history.purging import Purge
from center.history.restoring import Reapply, Redo, TakeBack, Undo, UndoList
from center.history.verifying import Verify
from center.projects.operations import ProjectList, ProjectMerge, ProjectRename, ProjectTakeBack
from center.store.tables import revisions, unfinished, vaults
from center.transfer.operations import Export, Import
from center.transfer.record import Record
from center.vault.assets import Delete, Read
from center.vault.content import Content
from center.vault.listing import List
from center.vault.turns import Turns
from tests.support.vaults import inside, revisions_of, signing_as

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]

UNDO = Undo(0, "connection-1")


class Killed(Exception):
    pass


async def kill():
    raise Killed


@pytest.fixture
def between(monkeypatch):
    """`between(work)` runs it once, after the next step that writes. Each portion is a step."""
    monkeypatch.setattr("center.vault.turns.STEP_SECONDS", 0)
    monkeypatch.setattr("center.vault.portions.PORTION_ASSETS", 2)
    monkeypatch.setattr("center.history.erasing._ROWS_AT_ONCE", 2)
    waiting, commit = [], Turns._commit

    async def commit_then_work(turns):
        has_written = bool(turns._vault.events) or turns._vault.has_erased
        await commit(turns)
        if waiting and has_written:
            await waiting.pop()()

    monkeypatch.setattr(Turns, "_commit", commit_then_work)
    return waiting.append


async def interrupted(between, user, operation):
    between(kill)
    with pytest.raises(Killed):
        await user.run(operation)


async def notes(user, count=6, **fields):
    return [await user.save(f"note {secrets.token_hex(4)}", **fields) for _ in range(count)]


async def bodies(user):
    return {each.id: each.body for each in (await user.run(Export())).records if not each.part}


async def progress(user):
    return [
        (each.op, each.done, each.total) for each in (await user.run(ShowProgress())).operations
    ]


async def projects(user):
    return {each.name: each.count for each in (await user.run(ProjectList())).projects}


async def test_an_undo_leaves_what_is_changed_between_steps_and_is_redone_as_one(
    assistant, owner, between
):
    ids = await notes(assistant)
    expected = await bodies(owner) | {ids[-1]: "edited"}

    async def meanwhile():
        assert await progress(owner) == [("undo", 2, 6)]
        assert await progress(assistant) == []
        await owner.save("edited", ids[-1])
        expected[await owner.save("new")] = "new"

    between(meanwhile)
    done = await owner.run(UNDO)
    assert [each.asset for each in done.reverted] == ids[:-1]
    assert [each.asset for each in done.conflicts] == ids[-1:]
    assert await progress(owner) == []
    assert [each.count for each in (await owner.run(UndoList())).undos] == [5]
    redone = await owner.run(Redo(done.undo))
    assert (len(redone.reverted), redone.conflicts) == (5, [])
    assert await bodies(owner) == expected


@pytest.mark.parametrize("by_itself", [False, True])
async def test_a_repeat_carries_on_the_same_undo_and_the_same_redo(
    assistant, owner, between, by_itself
):
    user = assistant if by_itself else owner
    await notes(assistant)
    before = await bodies(owner)
    await interrupted(between, user, UNDO)
    assert len(await bodies(owner)) == 4
    owner.center.store.clock.advance(10)
    [listed] = (await user.run(ShowProgress())).operations
    assert listed.stopped
    assert listed.request == {"op": "undo", "since": 0, "connection": "connection-1"}
    stored = (await owner.center.store.execute(select(unfinished))).all()
    assert stored and "connection-1" not in str(stored)

    done = await user.run(UNDO)
    assert (len(done.reverted), done.conflicts, await bodies(owner)) == (4, [], {})
    assert [(u.undo, u.count) for u in (await user.run(UndoList())).undos] == [(done.undo, 6)]
    await interrupted(between, user, Redo(done.undo))
    assert len((await user.run(Redo(done.undo))).reverted) == 4
    assert (await bodies(owner), await progress(user)) == (before, [])
    await owner.run(UNDO)
    assert await bodies(owner) == {}


async def test_a_card_that_is_restored_between_steps_keeps_its_credential(owner, between):
    async def save_card(vault):
        secret = (await vault.save(Content("key", kind="credential"), data=b"1234")).stamp.asset
        return secret, (await vault.save(Content("bank", kind="card", secret_refs=(secret,)))).stamp

    secret, card = await inside(owner, save_card)
    await notes(owner, 3)
    between(lambda: signing_as(owner, Author("another")).run(Reapply(card.asset, card.id)))
    done = await owner.run(Undo(0, subject="owner:1"))
    assert [each.asset for each in done.conflicts] == [secret]


async def test_a_redo_stops_the_undo_that_it_takes_back(assistant, owner, between):
    await notes(assistant)
    before = await bodies(owner)

    async def redo():
        await owner.run(Redo((await owner.run(UndoList())).undos[0].undo))

    between(redo)
    with pytest.raises(Conflict, match="part of the way"):
        await owner.run(UNDO)
    assert (await bodies(owner), await progress(owner)) == (before, [])


async def test_a_repeat_takes_over_from_a_run_that_is_still_going(assistant, owner, between):
    await notes(assistant)
    between(lambda: owner.run(UNDO))
    with pytest.raises(Conflict, match="part of the way"):
        await owner.run(UNDO)
    assert [each.count for each in (await owner.run(UndoList())).undos] == [6]


async def test_a_lock_between_steps_stops_it(assistant, owner, between):
    await notes(assistant)
    store, key = owner.center.store, owner.center.store.key

    async def lock():
        store.locked_here()

    between(lock)
    with pytest.raises(Locked):
        await owner.run(UNDO)
    store.unlocked_here(key)
    assert len(await bodies(owner)) == 4


async def test_the_caller_is_checked_again_at_each_step(assistant, owner, between, monkeypatch):
    await notes(assistant)

    async def refuse(sql, principal):
        raise Unauthenticated("The bearer's access has changed since this request began.")

    async def revoke():
        monkeypatch.setattr(owner.center.bearers, "recheck", refuse)

    between(revoke)
    with pytest.raises(Unauthenticated):
        await owner.run(UNDO)
    assert len(await bodies(assistant)) == 4


async def test_progress_counts_nothing_behind_a_fence(assistant, between):
    await notes(assistant, project="shop")
    await notes(assistant, project="therapy")
    fenced = replace(assistant, caller=replace(assistant.caller, fence=Fence(("shop",), False)))
    await interrupted(between, fenced, UNDO)
    assert await progress(fenced) == [("undo", 0, 0)]


async def test_a_batch_leaves_out_what_its_writer_did_between_its_steps(owner, between):
    ids, other = await notes(owner), await owner.save("old")
    between(lambda: owner.save("new", other))
    edited = await owner.run(EditMany(tuple(ids), add_tags=("x",)))
    assert [each.asset for each in (await owner.run(TakeBack(edited.batch))).reverted] == ids
    between(lambda: owner.save("newer", other))
    imported = await owner.run(Import(tuple(Record(key=f"k{n}", body=f"{n}") for n in range(5))))
    assert len((await owner.run(TakeBack(imported.batch))).reverted) == 5
    assert (await bodies(owner))[other] == "newer"


async def test_a_repeat_carries_on_an_import(owner, between):
    wanted = Import(tuple(Record(key=f"k{n}", body=f"{n}") for n in (0, 1, 2, 3, 0)))
    await interrupted(between, owner, wanted)
    results = [each.result for each in (await owner.run(wanted)).outcomes]
    assert results == ["unchanged", "unchanged", "added", "added", "skipped"]


async def test_a_merge_is_carried_on_and_taken_back_around_what_others_wrote(
    assistant, owner, between
):
    moving, [stays] = await notes(owner, project="tea"), await notes(owner, 1, project="cha")
    await interrupted(between, owner, ProjectMerge("tea", "cha"))
    assert await progress(owner) == [("project_merge", 2, 6)]
    assert await progress(assistant) == []
    with pytest.raises(Conflict, match=r"Moving tea to cha, .* is unfinished"):
        await owner.run(ProjectRename("cha", "chai"))
    await owner.save("edited", moving[-1])
    await owner.save("edited too", stays)
    merged = await signing_as(owner, Author("another")).run(ProjectMerge("tea", "cha"))
    assert await projects(owner) == {"cha": 7}
    await interrupted(between, owner, ProjectTakeBack(merged.change))
    assert (await owner.run(ProjectTakeBack(merged.change))).count == 6
    assert (await projects(owner), await progress(owner)) == ({"tea": 6, "cha": 1}, [])


async def test_a_rename_leaves_what_is_moved_elsewhere_between_steps(owner, between):
    ids = await notes(owner, project="tea")
    between(lambda: owner.run(EditMany((ids[-1],), project="coffee")))
    renamed = await owner.run(ProjectRename("tea", "cha"))
    assert await projects(owner) == {"cha": 5, "coffee": 1}
    await interrupted(between, owner, ProjectTakeBack(renamed.change))
    await owner.run(ProjectTakeBack(renamed.change))
    assert await projects(owner) == {"tea": 5, "coffee": 1}


async def long_history(user):
    asset = await user.save("version 0")
    for number in range(1, 8):
        await user.save(f"version {number}", asset)
    return asset


async def test_an_interrupted_purge_is_still_there_to_be_purged(owner, between):
    asset = await long_history(owner)
    await interrupted(between, owner, Purge(asset))
    assert await progress(owner) == [("purge", 2, 8)]
    assert await bodies(owner) == {asset: "version 7"}
    assert (await owner.run(Purge(asset))).erased == 6
    left = select(revisions.c.id).where(revisions.c.asset == asset, revisions.c.sealed.is_not(None))
    assert (await owner.center.store.execute(left)).all() == []
    with pytest.raises(NotFound):
        await owner.run(Read(asset))
    assert (await owner.run(Verify())).ok and await progress(owner) == []


async def test_a_purge_stops_for_what_is_restored_between_its_steps(owner, between):
    asset = await long_history(owner)
    await owner.run(Delete(asset))
    *_, last, tombstone = await revisions_of(owner, asset)
    between(lambda: owner.run(Reapply(asset, last)))
    with pytest.raises(Conflict, match="has changed"):
        await owner.run(Purge(asset, tombstone))
    assert (await bodies(owner), await progress(owner)) == ({asset: "version 7"}, [])


async def change(user, statement):
    async with user.center.store.write() as transaction:
        await transaction.execute(statement)


async def test_a_damaged_record_stops_no_long_operation(assistant, owner, between):
    ids = await notes(assistant)
    await interrupted(between, owner, UNDO)
    await change(owner, update(unfinished).filter_by(vault=owner.caller.vault).values(sealed=b"x"))
    assert await progress(owner) == []
    await owner.run(Purge(ids[-1]))
    left = select(unfinished).filter_by(vault=owner.caller.vault)
    assert not (await owner.center.store.execute(left)).all()
    await owner.run(UNDO)
    assert await bodies(owner) == {}


async def leave_room(user, size):
    its_row = update(vaults).filter_by(id=user.caller.vault)
    await change(user, its_row.values(max_bytes=vaults.c.stored_bytes + size))


async def long_notes(user, **fields):
    return [await user.save(secrets.token_hex(5000), **fields) for _ in range(6)]


@pytest.mark.parametrize("name", ["rename", "merge", "take back"])
async def test_a_move_that_would_pass_the_quota_is_refused_whole(owner, between, name):
    await long_notes(owner, project="tea")
    await notes(owner, 1, project="coffee")
    move = ProjectMerge("tea", "coffee") if name == "merge" else ProjectRename("tea", "cha")
    if name == "take back":
        move = ProjectTakeBack((await owner.run(move)).change)
    before = await projects(owner)
    await leave_room(owner, 40_000)
    with pytest.raises(TooLarge):
        await owner.run(move)
    assert (await projects(owner), await progress(owner)) == (before, [])
    await leave_room(owner, 75_000)
    assert (await owner.run(move)).count == 6


async def test_a_bulk_change_that_meets_the_quota_can_be_taken_back(owner, between):
    ids = await long_notes(owner)
    await leave_room(owner, 40_000)
    edited = await owner.run(EditMany(tuple(ids), add_tags=("x",)))
    assert edited.handled == edited.changed == 3
    with pytest.raises(TooLarge):
        await owner.run(EditMany(tuple(ids[3:]), add_tags=("x",)))
    await leave_room(owner, 40_000)
    await owner.run(TakeBack(edited.batch))
    assert not (await owner.run(List(tags=("x",)))).assets
