"""A document's text in a vault: when it is stored, and how it follows its file."""

import pytest
from msgspec.structs import replace

from center.errors import NotFound
from center.history.bulk import DeleteMany, EditMany, RestoreMany
from center.history.purging import Purge
from center.history.reading import ArchiveHistory
from center.history.restoring import Reapply, TakeBack
from center.transfer.batches import ImportRun
from center.transfer.documents import PutText
from center.transfer.operations import Export, Import
from center.transfer.record import Record
from center.transfer.sources.detection import read_upload
from center.vault.assets import Delete, Read
from center.vault.document_text import text_id
from tests.support.center import user_of
from tests.support.exports import zipped
from tests.support.vaults import as_owner, encoded

pytest_plugins = ["tests.support.center"]


@pytest.fixture
def owner(user):
    return as_owner(user)


@pytest.fixture
async def file(owner):
    asset = await owner.save(encoded(b"boiler"), kind="file", title="lease.txt")
    await owner.run(PutText(asset, "boiler"))
    return asset


async def imports(owner, text="boiler", *, only_files=False, private=False, **options):
    reading = read_upload(zipped({"lease.txt": text}), "papers.zip")
    if only_files:  # As the first releases did.
        reading.records = {k: each for k, each in reading.records.items() if each.kind == "file"}
    run = ImportRun("papers.zip", reading, False, **options)
    for request in run.requests("", private):
        run.add(request, await owner.run(request))
    return dict(run.counts)


async def test_an_import_is_found_repeated_and_revised(owner, user, monkeypatch):
    monkeypatch.setattr("center.transfer.batches._RECORDS", 1)
    assert await imports(owner) == {"added": 2}
    assert await imports(owner) == {"unchanged": 2}
    [text] = await user.find("boiler")
    assert await imports(owner, "roof") == {"revised": 2}
    assert (await user.find("boiler"), await user.find("roof")) == ([], [text])
    assert await imports(owner, "roof", private=True) == {"revised": 2}
    assert await user.find("roof") == []


async def test_a_stored_file_stays_hidden_until_its_owner_says_so(owner, user):
    await imports(owner, only_files=True)
    assert await imports(owner) == {"unchanged": 1, "skipped": 1}
    assert await imports(owner, "new boiler") == {"revised": 1, "skipped": 1}
    assert await imports(user, "new boiler", make_searchable=True) == {"skipped": 2}
    assert await user.find("boiler lease") == []
    assert await imports(owner, "new boiler", make_searchable=True) == {"unchanged": 1, "added": 1}
    assert len(await user.find("boiler")) == 1


async def test_so_does_a_notion_attachment_that_was_stored_under_its_folder(owner, user):
    old = Record(key="x", kind="file", title="a.txt", source="Other/a.txt", body=encoded(b"boiler"))
    [file] = (await owner.run(Import((old,)))).outcomes
    export = zipped({f"Flat {'ab' * 16}.md": "# Flat", "Other/a.txt": "boiler"})
    records = tuple(read_upload(export, "export.zip").records.values())
    await owner.run(Import(records))
    assert await user.find("boiler") == []
    await owner.run(Import(records, make_searchable=True))
    assert await user.find("boiler") == [text_id(file.asset)]


async def test_the_text_is_hidden_moved_and_renamed_with_its_file(owner, user, file):
    hiding = await owner.run(EditMany((file,), private=True))
    assert await user.find("boiler") == []
    assert (await owner.run(TakeBack(hiding.batch))).conflicts == []
    await owner.run(EditMany((file,), project="flat"))
    await owner.save(encoded(b"boiler"), file, title="contract.txt")
    text = await user.run(Read(text_id(file)))
    assert (text.title, text.project, text.body) == ("contract.txt", "flat", "boiler")


async def test_it_goes_to_the_trash_and_back_with_its_file_unless_it_went_alone(owner, user, file):
    deleting = await owner.run(DeleteMany((file,)))
    assert await user.find("boiler") == []
    await owner.run(TakeBack(deleting.batch))
    await owner.run(Delete(file))
    await owner.run(RestoreMany((file,)))
    assert await user.find("boiler") == [text_id(file)]
    await owner.run(Delete(text_id(file)))
    await owner.run(Delete(file))
    await owner.run(RestoreMany((file,)))
    assert await user.find("boiler") == []


async def test_other_bytes_take_the_text_away(owner, user, file):
    first = (await owner.run(Read(file))).revision
    await owner.save(encoded(b"roof"), file)
    assert (await user.find("boiler"), await user.find("lease")) == ([], [text_id(file)])
    await owner.run(PutText(file, "roof"))
    await owner.run(Reapply(file, first))
    assert await user.find("roof") == []


async def test_erasing_the_file_erases_the_text(owner, file):
    assert (await owner.run(Purge(file))).erased == 2
    with pytest.raises(NotFound):
        await owner.run(ArchiveHistory(text_id(file)))


@pytest.mark.parametrize("removal", [Delete, Purge])
async def test_a_removed_text_can_be_made_again(owner, user, file, removal):
    await owner.run(removal(text_id(file)))
    await owner.run(PutText(file, "boiler"))
    assert (await owner.run(PutText(file, "boiler"))).duplicate
    assert await user.find("boiler") == [text_id(file)]


async def test_the_pair_outlives_an_export(center, owner, file):
    other = as_owner(await user_of(center, "other"))
    await other.run(Import(tuple((await owner.run(Export())).records)))
    assert await other.find("boiler") == [text_id(file)]
    await other.run(Delete(file))
    assert await other.find("boiler") == []


async def test_a_text_in_the_trash_is_hidden_with_its_file(owner, user, file):
    await owner.run(Delete(text_id(file)))
    await owner.run(EditMany((file,), private=True))
    await user.run(RestoreMany((text_id(file),)))
    await owner.run(RestoreMany((text_id(file),)))
    assert await user.find("boiler") == []
    text = await owner.run(Read(text_id(file)))
    assert (text.private, text.body) == (True, "boiler")


@pytest.mark.parametrize("edit", [{"private": True}, {"body": encoded(b"roof")}])
async def test_it_follows_a_file_that_was_edited_in_an_export(center, owner, user, file, edit):
    center.store.clock.advance(5)
    records = (await owner.run(Export())).records
    edited = tuple(replace(each, **edit) if each.id == file else each for each in records)
    done = await owner.run(Import(edited))
    assert await user.find("boiler") == []
    assert (await owner.run(Import(edited))).batch == ""
    await owner.run(TakeBack(done.batch))
    assert (await owner.run(Read(text_id(file)))).body == "boiler"


async def test_a_later_export_brings_the_new_text_in_either_order(center, owner, file):
    other = as_owner(await user_of(center, "other"))
    for word, order in (("roof", 1), ("wall", -1), ("door", 1)):
        center.store.clock.advance(5)
        await owner.save(encoded(word.encode()), file)
        await owner.run(PutText(file, word))
        for record in (await owner.run(Export())).records[::order]:
            await other.run(Import((record,)))
        assert await other.find(word) == [text_id(file)]
