import pytest

from center.errors import NotFound
from center.history.reading import (
    ArchiveHistory,
    ArchiveRead,
    Diff,
    FieldChange,
    History,
    ReadRevision,
)
from center.vault.assets import Delete
from tests.support.vaults import revisions_of

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]


async def test_history_is_paged_from_the_latest_and_names_each_author(owner, assistant):
    asset = await assistant.save("one")
    for body in ("two", "three"):
        await owner.save(body, asset)
    latest = await owner.run(History(asset, limit=2))
    older = await owner.run(History(asset, before=latest.next))
    first, second, third = older.revisions + latest.revisions
    assert [each.title for each in (first, second, third)] == ["one", "two", "three"]
    assert (first.parents, third.parents, older.next) == ((), (second.revision,), None)
    assert (first.author.client, second.author.client) == ("Assistant", None)
    assert (await owner.run(ReadRevision(asset, first.revision))).body == "one"


async def test_only_the_archive_reads_reach_a_deleted_asset(assistant):
    asset = await assistant.save("two", await assistant.save("one"))
    await assistant.run(Delete(asset))
    first, _, tombstone = (await assistant.run(ArchiveHistory(asset))).revisions
    assert tombstone.deleted
    assert (await assistant.run(ArchiveRead(asset, first.revision))).body == "one"
    assert (await assistant.run(ArchiveRead(asset))).body == "two"
    for read in (History(asset), ReadRevision(asset, first.revision)):
        with pytest.raises(NotFound):
            await assistant.run(read)


async def test_a_revision_is_visible_only_if_both_it_and_the_head_are(owner, assistant):
    asset = await owner.save("hidden", await owner.save("open"), private=True)
    shown, hidden = await revisions_of(owner, asset)
    for read in (ArchiveHistory(asset), ArchiveRead(asset, shown), Diff(asset, shown, shown)):
        with pytest.raises(NotFound):
            await assistant.run(read)
    await owner.save("open again", asset, private=False)
    titles = [each.title for each in (await assistant.run(History(asset))).revisions]
    assert titles == ["open", "open again"]
    for read in (ReadRevision(asset, hidden), Diff(asset), Diff(asset, shown, hidden)):
        with pytest.raises(NotFound):
            await assistant.run(read)


async def test_a_revision_is_not_reached_through_another_asset(owner):
    [revision] = await revisions_of(owner, await owner.save("one"))
    with pytest.raises(NotFound):
        await owner.run(ReadRevision(await owner.save("two"), revision))


async def test_a_diff_shows_changed_fields_and_lines(owner):
    asset = await owner.save("same\nold", title="Tea")
    assert (await owner.run(Diff(asset))).body.endswith("+same\n+old")
    await owner.save("same\nnew", asset, tags=("food",))
    diff = await owner.run(Diff(asset))
    assert [diff.old, diff.new] == await revisions_of(owner, asset)
    assert diff.fields == {"tags": FieldChange((), ("food",))}
    assert diff.body.endswith(" same\n-old\n+new")
    await owner.run(Delete(asset))
    assert (await owner.run(Diff(asset))).fields == {"deleted": FieldChange(False, True)}


@pytest.mark.parametrize(
    ("body", "said"), [("a\r\nb\n", "line endings"), ("a\n" * 5001, "not compared")], ids=len
)
async def test_a_diff_that_shows_no_lines_says_why(user, body, said):
    asset = await user.save(body, await user.save("a\nb"))
    assert said in (await user.run(Diff(asset))).body
