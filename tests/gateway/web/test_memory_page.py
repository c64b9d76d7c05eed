import pytest

from center.access.principal import OPERATOR
from center.errors import NotFound
from gateway.web.app import markdown
from tests.support.browser import form_on
from tests.support.visitors import ESCAPED, HOSTILE, member_of

DRAFT = {"title": "My title", "body": f"\nMy words</textarea>{HOSTILE}", "tags": "mine, too"}


def path_of(note):
    return f"/app/memories/{note.asset}"


def assert_keeps_the_draft(page, status):
    assert page.status_code == status
    assert 'value="My title"' in page.text and 'value="mine, too"' in page.text
    assert f">\n\nMy words&lt;/textarea&gt;{ESCAPED}</textarea>" in page.text


async def test_an_edit_writes_only_what_was_changed(join):
    member = await join()
    note = await member.note("one\r\ntwo", title="Old", tags=["a, b"], source="a book")
    edit = f"{path_of(note)}/edit"
    form = await member.get(edit)
    unchanged = await member.browser.submit(form, edit, body="one\r\ntwo")
    assert "Nothing was changed." in unchanged.text
    await member.browser.submit(form, edit, title="New", body="one\r\ntwo")
    saved = await member.run("read", asset=note.asset)
    assert (saved.title, saved.body, saved.tags) == ("New", "one\r\ntwo", ("a, b",))
    assert saved.source == "a book"


async def test_a_conflicting_save_keeps_the_draft_and_can_be_sent_again(join):
    member, colleague = await join(), await join()
    note = await member.note()
    edit = f"{path_of(note)}/edit"
    form = await member.get(edit)
    await colleague.run("put", asset=note.asset, content={"body": "black tea"})
    refused = await member.browser.submit(form, edit, **DRAFT)
    assert_keeps_the_draft(refused, 409)
    assert f"{colleague.principal.subject} changed this" in refused.text
    assert (await member.run("read", asset=note.asset)).body == "black tea"
    await member.browser.submit(refused, edit, **DRAFT)
    assert (await member.run("read", asset=note.asset)).body == DRAFT["body"]


async def test_a_draft_outlives_its_memory_as_a_new_one(join):
    member = await join("rwd")
    note = await member.note()
    await member.run("delete", asset=note.asset)
    refused = await member.post(f"{path_of(note)}/edit", revision=note.revision, **DRAFT)
    assert_keeps_the_draft(refused, 404)
    await member.browser.submit(refused, "/app/new", body=DRAFT["body"])
    assert [each.tags for each in (await member.run("list")).assets] == [("mine", "too")]


async def test_a_failed_save_keeps_the_draft(site):
    member = await member_of(site, "tea", "rw")
    note = await member.note(private=True)
    edit, draft = f"{path_of(note)}/edit", DRAFT | {"revision": note.revision}
    assert_keeps_the_draft(await member.post(edit, **draft), 403)  # It would clear `private`.
    for path in ("/app/new", edit):
        assert_keeps_the_draft(await member.post(path, project="x" * 2000, **draft), 400)
    await site.services.center.locking.lock(OPERATOR)
    for path in ("/app/new", edit):
        assert_keeps_the_draft(await member.post(path, **draft), 503)


async def test_history_names_each_writer_compares_and_restores(join):
    member, colleague = await join(), await join()
    note = await member.note("green tea\nat four")
    await colleague.run("put", asset=note.asset, content={"body": "black tea\nat four"})
    latest = await member.get(f"{path_of(note)}/history")
    assert "<del>green tea</del><ins>black tea</ins><span>at four</span>" in latest.text
    assert "You · " in latest.text and f"{colleague.principal.subject} · " in latest.text
    first = await member.get(f"{path_of(note)}/history?revision={note.revision}")
    restore = f"{path_of(note)}/restore"
    assert "Restored." in (await member.browser.submit(first, restore)).text
    assert (await member.run("read", asset=note.asset)).body == "green tea\nat four"
    stale = await member.post(restore, old=note.revision, head=note.revision)
    assert stale.status_code == 409


async def test_a_stale_page_deletes_nothing(join):
    member = await join("rwd")
    note = await member.note()
    page = await member.get(path_of(note))
    await member.run("put", asset=note.asset, content={"body": "black tea"})
    assert (await member.browser.submit(page, f"{path_of(note)}/delete")).status_code == 409
    assert (await member.run("list")).assets


async def test_the_trash_restores_and_erases_but_not_from_a_stale_page(join):
    member = await join("allow_all")
    note = await member.note()
    delete, trash = f"{path_of(note)}/delete", f"/app/trash/{note.asset}"
    await member.post(delete, revision=note.revision)
    assert (await member.get(path_of(note))).status_code == 404
    stale = await member.get("/app/trash")
    restored = await member.browser.submit(stale, f"{trash}/restore")
    assert "green tea" in restored.text and restored.url.path == path_of(note)
    assert (await member.browser.submit(stale, f"{trash}/purge")).status_code == 409
    await member.browser.submit(restored, delete)
    erased = await member.browser.submit(await member.get("/app/trash"), f"{trash}/purge")
    assert "The trash is empty" in erased.text
    with pytest.raises(NotFound):
        await member.run("archive_history", asset=note.asset)


@pytest.mark.parametrize("asset", ["a/b", "..", "50%", "a?b#c", "茶 1"])
async def test_an_imported_id_of_any_shape_has_a_page(join, asset):
    member = await join()
    await member.run("import", records=[{"id": asset, "title": "Odd", "body": "Its own words"}])
    link = (await member.get("/app/")).text.partition('class="name" href="')[2].partition('"')[0]
    page = await member.get(link)
    assert page.status_code == 200 and form_on(page, f"{link}/pin")


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("<script>alert(1)</script>", "<script"),
        ("![a](https://tracker.test/a.png)", "<img"),
        ("[a](javascript:alert(1))", "<a"),
        ("[a](data:text/html,x) <data:text/html,x>", "<a"),
        ("[a](/sign-out) [b](//other.test)", "<a"),
        ("| a |\n|--:|\n| b |", "style="),
        ("# A heading", "<h1"),
    ],
)
async def test_markdown_has_no_raw_html_image_or_odd_link(text, absent):
    rendered = await markdown.rendered(f"**safe**\n\n{text}")
    assert "<strong>safe</strong>" in rendered and absent not in rendered


async def test_a_long_note_is_shown_as_text_and_downloads_whole(join):
    member, body = await join(), f"{HOSTILE} **tea**\n" * 10_000
    note = await member.note(body)
    page = await member.get(path_of(note))
    assert "only its start is shown" in page.text and "<img src=x" not in page.text
    assert (await member.get(f"{path_of(note)}/download")).text == body
