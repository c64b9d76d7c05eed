import io
import json
import tempfile
import zipfile

import pytest

from gateway.web.app.upload_reader import MAX_OTHER_BYTES
from tests.center.transfer.test_documents import PARAGRAPH
from tests.support.visitors import ESCAPED, HOSTILE

IMPORT, EXPORT = "/app/transfer/import", "/app/transfer/export"


async def test_a_preview_changes_nothing_and_no_upload_touches_the_disk(join, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    editor = await join()
    items = json.dumps([{"id": "1", "memory": HOSTILE}, "not an item"]) + " " * 2_000_000
    files = {"file": ("<img src=x>.json", items)}
    preview = await editor.post(IMPORT, files, step="preview")
    assert "Import 1 item" in preview.text and "It is not an object." in preview.text
    assert ESCAPED in preview.text and "<img src=x" not in preview.text
    assert (await editor.run("export")).records == []

    await editor.post(IMPORT, files, step="import", project="tea", private="on")
    [record] = (await editor.run("export")).records
    assert (record.body, record.project, record.private) == (HOSTILE, "tea", True)


async def test_a_download_of_several_pages_is_imported_whole(join):
    source, target = await join(), await join("rw", "another")
    notes = [{"key": str(number), "body": f"note {number}"} for number in range(1001)]
    for batch in (notes[:1000], notes[1000:]):
        await source.run("import", records=batch)
    download = await source.post(EXPORT)
    assert download.headers["content-disposition"].startswith("attachment")
    assert "content-length" not in download.headers
    assert "note 7" not in (await target.post(EXPORT)).text
    preview = await target.post(IMPORT, {"file": ("export.jsonl", download.content)})
    assert "Import 1,001 items" in preview.text and "Warnings" not in preview.text


@pytest.mark.parametrize(
    ("file", "fields", "status", "why"),
    [
        (None, {}, 400, "Choose a file or paste"),
        (b"tea", {"pasted": "coffee"}, 400, "one at a time"),
        (b"tea", {"format": "yaml"}, 400, "formats that are listed"),
        (b"tea", {"project": "x" * 5000}, 400, "project"),
        ("tea".encode("utf-16"), {}, 400, "not UTF-8"),
        (MAX_OTHER_BYTES + 1, {}, 413, "run `memories import`"),
    ],
)
async def test_an_import_fails_because(join, file, fields, status, why):
    editor, data = await join(), b"x" * file if isinstance(file, int) else file
    refused = await editor.post(IMPORT, data and {"file": ("a.txt", data)}, step="import", **fields)
    assert refused.status_code == status and why in refused.text.partition('id="report"')[2]
    assert (await editor.run("export")).records == []


async def test_a_small_zip_that_unpacks_to_too_much_is_refused(join):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(5):
            archive.writestr(f"{number}.md", b"x" * 15_000_000)
    refused = await (await join()).post(IMPORT, {"file": ("notes.zip", packed.getvalue())})
    assert refused.status_code == 400 and "holds too much" in refused.text


async def test_importing_needs_read_and_write_and_exporting_read_and_both_a_csrf_token(join):
    reader, writer, editor = await join("read"), await join("write"), await join()
    assert IMPORT not in (await reader.get("/app/transfer")).text
    for visitor in (reader, writer):
        assert (await visitor.post(IMPORT, pasted="tea", step="import")).status_code == 403
    assert [(await each.post(EXPORT)).status_code for each in (reader, writer)] == [200, 403]
    for path in (IMPORT, EXPORT):
        forged = await editor.browser.http.post(path, data={"pasted": "tea", "step": "import"})
        assert forged.status_code == 403
    assert (await editor.run("export")).records == []


async def test_prose_that_once_came_as_a_list_is_not_added_again(join):
    editor, files = await join(), {"file": ("lease.txt", PARAGRAPH)}
    await editor.post(IMPORT, files, step="import", format="list")
    again = await editor.post(IMPORT, files, step="import")
    assert "was read that way again" in again.text
    assert len((await editor.run("export")).records) == 1
