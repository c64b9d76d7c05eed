"""Importing notes again, into a vault that an earlier reader filled."""

import base64

import pytest

from center.access.rights import Right
from center.transfer.operations import Import
from center.transfer.record import Record
from center.vault.assets import Delete, Read
from tests.support.center import ORDINARY
from tests.support.exports import HOME, MARCH_1, MARCH_2, PNG, read, zipped

pytest_plugins = ["tests.support.center"]
LATER = MARCH_2 + 1000


@pytest.fixture
def owner(user):
    return user.holding(ORDINARY | Right.SECRETS | Right.DELETE)


async def imported(owner, *records):
    return (await owner.run(Import(records))).outcomes


def records_of(files):
    return read(zipped(files), "a.zip").records.values()


def earlier(name, body):
    return Record(
        key=f"markdown:a/{name}", title=name[:-3], body=body, source=name, updated_at=LATER
    )


async def test_a_date_that_was_missed_is_corrected_once(owner):
    (first,) = await imported(owner, earlier("2024_03_01.md", "- Tea"))
    for result in ("revised", "unchanged"):
        (again,) = await imported(owner, *records_of({"2024_03_01.md": "- Tea"}))
        assert (again.result, again.asset) == (result, first.asset)
    found = await owner.run(Read(first.asset))
    assert (found.created_at, found.updated_at) == (MARCH_1, MARCH_1)


@pytest.mark.parametrize("edit", [None, "Green tea"])
async def test_a_better_reading_corrects_a_note_and_keeps_an_edit(owner, edit):
    block = "---\ntags: t\nprivate: true\nby: Ann\n---\n"
    (first,) = await imported(owner, earlier("N.md", f"{block}Tea"))
    if edit:
        await owner.save(edit, first.asset)
    await imported(owner, *records_of({"N.md": f"---\n---\n{block}Tea"}))
    found = await owner.run(Read(first.asset))
    assert (found.body, found.tags, found.private) == (edit or "Tea\n\n---\nby: Ann", ("t",), True)


@pytest.mark.parametrize("is_deleted", [False, True])
async def test_an_attachment_from_an_earlier_exports_folder_is_not_doubled(owner, is_deleted):
    body = base64.urlsafe_b64encode(PNG).decode()
    old = Record(key="markdown:E-1/m.png", kind="file", title="m.png", body=body, source="m.png")
    (file,) = await imported(owner, old)
    if is_deleted:
        await owner.run(Delete(file.asset))
    export = {f"E-2/P {HOME}.md": "# P\n\n![](m.png)", "E-2/m.png": PNG}
    page, again = await imported(owner, *records_of(export))
    assert again.result == ("skipped" if is_deleted else "unchanged")
    assert (await owner.run(Read(page.asset))).links == (file.asset,)
    if not is_deleted:
        _, other = await imported(owner, *records_of(export | {"E-2/m.png": PNG[::-1]}))
        assert other.result == "added"
