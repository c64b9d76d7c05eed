import msgspec
import pytest

from center.errors import Invalid, NotFound
from center.history.purging import Purge
from center.history.reading import ArchiveRead
from center.history.restoring import Undo
from center.vault.assets import Delete, Put, Read
from center.vault.content import Fields
from center.vault.listing import List
from center.vault.shelves import Shelf
from tests.support.vaults import inside

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]


class Line(msgspec.Struct):
    text: str


async def shelf_of(user, holder, name="chat"):
    """A function that calls one of the shelf's methods, in a transaction of its own."""
    head = await inside(user, lambda vault: vault.head(holder))

    async def call(method, *arguments, **options):
        return await inside(
            user, lambda v: getattr(Shelf(v, Line, name, head), method)(*arguments, **options)
        )

    return call


def texts(records):
    return [record.value.text for record in records]


async def test_a_shelf_is_paged_and_counted_in_order_of_change(owner):
    shelf = await shelf_of(owner, await owner.save("holder"))
    first, second, _ = [(await shelf("put", Line(text))).stamp for text in "abc"]
    assert texts(await shelf("page", first.sequence, 1)) == ["b"]
    assert texts(await shelf("page", limit=2, latest=True)) == ["b", "c"]
    assert (await shelf("count"), await shelf("count", second.sequence)) == (3, 1)
    await shelf("put", Line("A"), first.asset)
    assert texts(await shelf("page")) == ["b", "c", "A"]


async def test_only_its_own_shelf_reaches_a_record(owner):
    holder, other = await owner.save("holder"), await owner.save("other", kind="card")
    record = (await (await shelf_of(owner, holder))("put", Line("quokka"))).stamp.asset
    for shelf in (await shelf_of(owner, other), await shelf_of(owner, holder, "things")):
        assert (await shelf("get", record), await shelf("page")) == (None, [])
        for taken in (record, other):
            with pytest.raises(Invalid):
                await shelf("put", Line("mine now"), taken)
    for generic in (
        Read(record),
        ArchiveRead(record),
        Put(Fields(title="x"), record),
        Delete(record),
    ):
        with pytest.raises(NotFound):
            await owner.run(generic)
    assert [each.id for each in (await owner.run(List())).assets] == [other, holder]


async def test_records_are_undone_only_through_a_holder_that_the_caller_sees(owner, assistant):
    holder = await owner.save("holder")
    mine, theirs = await shelf_of(owner, holder), await shelf_of(assistant, holder)
    kept = (await mine("put", Line("kept"))).stamp.asset
    await theirs("put", Line("spoiled"), kept)
    await theirs("put", Line("added"))
    await owner.run(Put(Fields(private=True), holder))
    assert (await assistant.run(Undo(0, "connection-1"))).reverted == []
    assert len((await owner.run(Undo(0, "connection-1"))).reverted) == 2
    assert texts(await mine("page")) == ["kept"]


async def test_records_are_purged_with_their_holder(owner):
    holder = await owner.save("holder")
    doomed, other = await shelf_of(owner, holder), await shelf_of(owner, await owner.save("other"))
    for shelf in (doomed, other):
        await shelf("put", Line("line"))
    assert (await owner.run(Purge(holder))).erased == 2
    assert (await doomed("page"), await doomed("count"), await other("count")) == ([], 0, 1)
