"""Dates, expiry and what replaced what, through an export and an import."""

import msgspec
import pytest

from center.access.caller import Author
from center.memory.review import Settle
from center.transfer.operations import Export, Import
from center.transfer.record import Record
from center.transfer.sources import jsonl, own_markdown
from center.vault.assets import Put, Read
from center.vault.content import Fields
from tests.support.center import user_of
from tests.support.clock import DAY
from tests.support.exports import read, zipped

pytest_plugins = ["tests.support.center"]


def as_markdown(records):
    namer = own_markdown.Namer()
    return dict(file for record in records for file in own_markdown.files_of(record, namer))


def through_markdown(records):
    return tuple(read(zipped(as_markdown(records)), "export.zip").records.values())


def through_jsonl(records):
    lines = b"".join(jsonl.lines_of(records))
    return tuple(read(lines, "export.jsonl").records.values())


async def results(user, *records, **flags):
    return {outcome.result for outcome in (await user.run(Import(records, **flags))).outcomes}


@pytest.mark.parametrize("carried", [through_jsonl, through_markdown])
async def test_an_export_carries_them_and_a_second_import_adds_nothing(user, carried):
    old = await user.save("Lives in Porto", date="2024")
    visit = await user.save("Dentist", date="2026-08-18", expires=253402300799)
    user.center.store.clock.advance(DAY)
    new = (await user.run(Put(Fields(body="Lives in Graz"), supersedes=(old,)))).asset
    await user.run(Settle(new, visit, "keep_both"))
    records = (await user.run(Export())).records
    assert {name for record in records for name in msgspec.to_builtins(record)} >= {
        *("date", "expires", "superseded_by", "superseded_at", "distinct_from", "written_at")
    }
    other = await user_of(user.center, "other")
    user.center.store.clock.advance(DAY)
    assert await results(other, *carried(records)) == {"added"}
    assert sorted((await other.run(Export())).records, key=str) == sorted(records, key=str)
    for vault in (user, other):
        assert await results(vault, *carried(records)) == {"unchanged"}


@pytest.mark.parametrize("date", ["2026-08-18", "2026"])
def test_front_matter_has_readable_times_and_survives_an_editor_that_drops_quotes(date):
    record = Record("a", body="Dentist", date=date, expires=1787097599)
    [(path, note)] = as_markdown([record]).items()
    assert b"expires: 2026-08-18 23:59:59" in note
    edited = read(zipped({path: note.replace(b"'", b"")}), "export.zip")
    assert list(edited.records.values()) == [record]


@pytest.mark.parametrize(("tags", "flags"), [(("home",), {}), ((), {"project": "life"})])
@pytest.mark.parametrize("is_replaced", [True, False])
async def test_the_same_text_again_is_neither_revived_nor_new(user, tags, flags, is_replaced):
    [first] = (await user.run(Import((Record(key="k", body="Lives in Porto"),)))).outcomes
    before = await user.run(Read(first.asset))
    replaced = (first.asset,) * is_replaced
    new = (await user.run(Put(Fields(body="Lives in Graz"), supersedes=replaced))).asset
    user.center.store.clock.advance(DAY)
    importer = await user_of(user.center, author=Author("someone"))
    again = Record(key="k", body="Lives in Porto", tags=tags)
    assert await results(importer, again, **flags) == {"revised"}
    after = await user.run(Read(first.asset))
    assert after.superseded_by == (new if is_replaced else "")
    assert (after.written_at, after.written_by) == (before.written_at, before.written_by)
