from center.vault.document_text import text_id
from tests.support.documents import pdf


async def found(visitor, query):
    return [hit.id for hit in (await visitor.run("search", query=query)).results]


async def uploaded(visitor, name, data, **fields):
    page = await visitor.post("/app/files", {"file": (name, data)}, **fields)
    files = (await visitor.run("list", kind="file")).assets
    return page.text, next(each.id for each in files if each.title == name)


async def test_an_upload_is_searchable_only_when_the_person_says_so(join):
    editor = await join("rwd")
    _, file = await uploaded(editor, "a.pdf", pdf("boiler"))
    assert await found(editor, "boiler") == []
    assert "Make searchable" in (await editor.get(f"/app/memories/{file}")).text
    assert "Delete the text" in (await editor.post(f"/app/memories/{file}/searchable")).text
    assert await found(editor, "boiler") == [text_id(file)]

    page, _ = await uploaded(editor, "b.pdf", pdf(None), searchable="on")
    assert "Uploaded." in page and "probably scanned" in page


async def test_replacing_a_searchable_file_reads_it_again(join):
    editor = await join()
    _, file = await uploaded(editor, "a.txt", b"boiler", searchable="on")
    revision = (await editor.run("read", asset=file)).revision
    fields = {"title": "a.txt", "revision": revision, "is_file": "1"}
    await editor.post(f"/app/memories/{file}/edit", {"file": ("a.txt", b"roof")}, **fields)
    assert (await found(editor, "boiler"), await found(editor, "roof")) == ([], [text_id(file)])


async def test_a_selection_is_made_searchable_past_what_cannot_be(join):
    editor, files = await join(), {"a.doc": b"old", "b.png": b"picture", "c.txt": b"boiler"}
    chosen = [(await uploaded(editor, *each))[1] for each in files.items()]
    page = (await editor.post("/app/files/searchable", chosen=chosen)).text
    assert "Made 1 document searchable. a.doc: An old Word file" in page
    assert await found(editor, "boiler") == [text_id(chosen[2])]


async def test_the_import_page_takes_a_document(join):
    editor = await join()
    await editor.post("/app/transfer/import", {"file": ("a.pdf", pdf("boiler"))}, step="import")
    assert len(await found(editor, "boiler")) == 1
