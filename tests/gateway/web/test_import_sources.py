"""The Import page: which source a file is, large downloads, and taking an import back."""

import html
import re

import msgspec
import pytest

from center.errors import Invalid
from center.transfer.sources import jsonl
from center.transfer.sources.detection import read_upload
from gateway.web.app.upload_reader import Upload, read_in_subprocess
from tests.support.exports import zipped

pytestmark = pytest.mark.slow

IMPORT = "/app/transfer/import"
HOME = {"Notes/Plan.md": "Paint the door", "Notes/Tea.md": "Green", "Notes/Cat.md": "Miso"}
WORK = {"Notes/Plan.md": "Ship in May", "Notes/Team.md": "Ada and Bob"}


async def send(visitor, notes, name="notes.zip", step="import", **fields):
    page = await visitor.post(IMPORT, {"file": (name, notes)}, step=step, **fields)
    assert page.status_code in (200, 409)
    return page


def answer_on(page):
    """What the question sends if nothing is touched."""
    inputs = re.findall(r'<input [^>]*form="import"[^>]*>', page.text)
    sent = (each for each in inputs if 'type="radio"' not in each or " checked" in each)
    return dict(re.search(r'name="(\w+)" value="([^"]*)"', each).groups() for each in sent)


async def bodies(visitor):
    return sorted(record.body for record in (await visitor.run("export")).records)


async def sources(visitor):
    return {each.name: each.count for each in (await visitor.run("import_sources")).sources}


async def test_a_second_zip_with_the_same_top_folder_overwrites_nothing(join):
    me, work = await join(), zipped(WORK)
    await send(me, zipped(HOME))
    asked = await send(me, work)
    assert asked.status_code == 409 and await bodies(me) == sorted(HOME.values())
    assert "3 items, last changed" in asked.text and answer_on(asked)["source_name"] == "Notes 2"
    for name, why in (("Notes", "already"), ("a/b", "without a slash")):
        refused = await send(me, work, **answer_on(asked) | {"source_name": name})
        assert refused.status_code == 409 and why in refused.text
    await send(me, work, **answer_on(asked) | {"source_name": "Work"})
    assert await bodies(me) == sorted([*HOME.values(), *WORK.values()])
    assert await sources(me) == {"Notes": 3, "Work": 2}


async def test_another_source_is_previewed_before_it_is_revised(join):
    me, work = await join(), zipped(WORK)
    await send(me, zipped(HOME))
    preview = await send(me, work, **answer_on(await send(me, work)) | {"source": "Notes"})
    assert "2 other items of this source are left" in preview.text
    # The answer was about that file, and not about one that is chosen next.
    another = await send(me, zipped({"Notes/Plan.md": "Third"}), **answer_on(preview))
    assert another.status_code == 409 and await bodies(me) == sorted(HOME.values())
    await send(me, work, **answer_on(preview))
    assert await bodies(me) == ["Ada and Bob", "Green", "Miso", "Ship in May"]


@pytest.mark.parametrize("is_recorded", [True, False])
async def test_a_second_download_of_a_zip_doubles_nothing(join, is_recorded):
    me, flat = await join(), {"a.md": "One", "b.md": "Two", "c.md": "Three"}
    records = list(read_upload(zipped(flat), "flat.zip").records.values())
    await me.run("import", records=msgspec.to_builtins(records), source="flat" * is_recorded)
    again = zipped(flat | {"c.md": "Three, revised"})
    asked = await send(me, again, "flat (1).zip")
    assert asked.status_code == 409 and answer_on(asked)["source"] == "flat"
    await send(me, again, "flat (1).zip", **answer_on(asked))
    assert await bodies(me) == ["One", "Three, revised", "Two"]
    assert await sources(me) == ({"flat": 3} if is_recorded else {"flat": 1, "": 2})


async def test_an_import_is_taken_back(join):
    me = await join("allow_all")
    await send(me, zipped(HOME))
    report = await send(me, zipped(HOME | {"Notes/Tea.md": "Black", "Notes/New.md": "New"}))
    changed = re.search(r'name="changed" value="([^"]*)"', report.text)[1]
    await me.note("Written afterwards")
    assert "Undone for 2 items" in (await me.post("/app/selection/undo", changed=changed)).text
    assert await bodies(me) == sorted([*HOME.values(), "Written afterwards"])


async def test_each_source_lists_what_it_brought(join):
    me = await join()
    await send(me, zipped(HOME))
    await me.post(IMPORT, pasted="Likes rain", step="import")
    await me.run("import", records=[{"key": "old", "body": "From long ago"}])
    await me.note("Typed by hand")
    links = re.findall(r'href="(/app/transfer\?[^"]*)"', (await me.get("/app/transfer")).text)
    pages = [(await me.get(html.unescape(link))).text for link in links]
    texts = ("Miso", "Likes rain", "From long ago", "Typed by hand")
    shown = sorted([text for text in texts if text in page] for page in pages)
    assert shown == [["From long ago"], ["Likes rain"], ["Miso"]]


async def test_an_upload_past_the_limit_is_refused_by_its_length_with_a_way_forward(join):
    headers = {"content-length": str(2**30), "content-type": "multipart/form-data; boundary=x"}
    refused = await (await join()).browser.http.post(IMPORT, content=b"--x", headers=headers)
    assert refused.status_code == 413 and "run `memories import`" in refused.text


async def test_a_download_of_more_than_16_mib_is_imported(join):
    source, target = await join("allow_all"), await join("allow_all", "another")
    for number in range(2):
        await source.note("QUJD" * 2_200_000, kind="file", title=f"{number}.bin")
    download = (await source.post("/app/transfer/export")).content
    assert len(download) > 17_000_000
    await send(target, download, "memories.jsonl")
    assert await bodies(target) == await bodies(source)


async def test_reasons_leave_the_reader_with_their_keys_and_parameters():
    reading = await read_in_subprocess(Upload(b"[31/31/2024] - Tea", "a.txt", None))
    assert reading.warnings[0].phrase.parameters == {"date": "'31/31/2024'"}
    broken = next(jsonl.lines_of([])) + b'\n{"id": \n' + b"{}\n" * 500_000
    with pytest.raises(Invalid, match=r"a\.jsonl: .* at line 3, column 7") as refused:
        await read_in_subprocess(Upload(broken, "a.jsonl", None))
    cause = refused.value.parameters["reason"].parameters["reason"]
    assert cause.parameters["place"].parameters == {"line": 3, "column": 7}
