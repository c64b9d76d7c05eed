"""Counts, pages, and changing many assets at once."""

import html
import re

import pytest

from gateway.web.app.typed_tags import split_tags


def names(page):
    found = re.findall(r'class="name"[^>]*>(.*?)</(?:a|span)>', page.text)
    return [html.unescape(re.sub("</?mark>", "", name)) for name in found]


def link(page, rel):
    return html.unescape(re.search(rf'href="([^"]+)" rel="{rel}"', page.text)[1])


async def submit(visitor, page, marker, to=None, **fields):
    """Send the form that has `marker` in it, as a browser would."""
    form = next(each for each in re.findall(r"(?s)<form.*?</form>", page.text) if marker in each)
    data = {}
    for name, value in re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', form):
        data.setdefault(name, []).append(html.unescape(value))
    action = to or html.unescape(re.search(r'action="([^"]+)"', form)[1])
    return await visitor.browser.http.post(action, data=data | fields, follow_redirects=True)


async def change(visitor, page, do, **fields):
    return await submit(visitor, page, 'id="selection"', do=do, **fields)


async def undo(visitor, page):
    return await submit(visitor, page, "/app/selection/undo")


async def fill(member, count, **fields):
    name = fields.get("project", "Note")
    records = [{"key": f"{name}{n}", "title": f"{name} {n}", **fields} for n in range(count)]
    await member.run("import", records=records)


async def total(member, **filters):
    return (await member.run("list", offset=0, **filters)).total


@pytest.mark.parametrize(
    ("typed", "tags"),
    [
        ("饮食，健康、 旅行", ["饮食", "健康", "旅行"]),
        ("#ops #db, Ops,, ＃全角", ["ops", "db", "全角"]),
        ("C#, to do، issue # 4", ["C#", "to do", "issue # 4"]),
        (" # ,", []),
    ],
)
def test_typed_tags_are_split_at_any_comma(typed, tags):
    assert split_tags(typed) == tags


async def test_pages_are_counted_and_lead_both_ways(join):
    member = await join()
    await fill(member, 61, project="tea")
    await fill(member, 3)
    first = await member.get("/app/?project=tea")
    second = await member.get(link(first, "next"))
    assert "1–30 of 61" in first.text and "31–60 of 61" in second.text
    assert link(second, "prev") == "/app/?project=tea"
    assert "61–61 of 61" in (await member.get("/app/?project=tea&start=900")).text


async def test_all_that_match_are_deleted_and_one_undo_brings_them_back(join):
    member = await join("rwd")
    await fill(member, 120, project="tea")
    await fill(member, 3)
    page = await change(member, await member.get("/app/?project=tea"), "delete", scope="all")
    assert "Moved 120 items to the trash." in page.text and page.url.params["project"] == "tea"
    assert await total(member) == 3
    again = await undo(member, page)
    assert "Undone for 120 items." in again.text and again.url.query == b"project=tea"
    assert await total(member) == 123
    assert "Undone for 0 items." in (await undo(member, await member.get(str(page.url)))).text


async def test_undo_leaves_a_later_edit_alone_and_says_so(join):
    member = await join()
    kept, edited = [await member.note(title=title, tags=["Old", "x"]) for title in "ab"]
    tags = {"add_tags": "饮食，#X", "remove_tags": "old"}
    page = await change(member, await member.get("/app/"), "retag", scope="page", **tags)
    assert (await member.run("read", asset=kept.asset)).tags == ("x", "饮食")
    await member.run("put", asset=edited.asset, content={"body": "Later"})
    page = await undo(member, page)
    assert "Undone for 1 item. 1 was left alone: It has been changed since." in page.text
    assert (await member.run("read", asset=kept.asset)).tags == ("Old", "x")
    assert (await member.run("read", asset=edited.asset)).body == "Later"


async def test_hiding_is_undone_only_by_one_who_may_unhide(join):
    admin, writer = await join("allow_all"), await join()
    note = await writer.note()
    assert names(await writer.get("/app/?private=on")) == []
    for member, stays_private in ((admin, False), (writer, True)):
        page = await change(member, await member.get("/app/"), "hide", chosen=note.asset)
        assert len(names(await member.get("/app/?private=on&q=tea"))) == 1
        page = await undo(member, page)
        assert (await member.run("read", asset=note.asset)).private == stays_private
    assert "left alone" in page.text
    assert "left alone" in (await change(writer, page, "unhide", scope="page")).text
    await change(admin, await admin.get("/app/"), "unhide", scope="page")
    assert not (await admin.run("read", asset=note.asset)).private


async def test_all_of_a_search_is_moved_and_nothing_else(join):
    member = await join()
    await fill(member, 35, body="Renew the passport")
    await fill(member, 4, project="other")
    page = await member.get("/app/?q=passport")
    page = await change(member, page, "move", scope="all", to_project="travel")
    assert "Moved 35 items to travel." in page.text and page.url.params["q"] == "passport"
    assert await total(member, project="travel") == 35


async def test_a_list_that_has_grown_is_not_changed_unseen(join):
    member = await join("rwd")
    await fill(member, 31)
    page = await member.get("/app/")
    await member.note()
    assert "The list grew" in (await change(member, page, "delete", scope="all")).text
    assert "Nothing was selected." in (await change(member, page, "delete")).text
    for bad in ({"matching": "{"}, {"matching": '{"listing": {"op": "undo"}}'}, {"total": "x"}):
        assert (await change(member, page, "delete", scope="all", **bad)).is_client_error
    assert await total(member) == 32


async def test_a_form_never_leads_to_another_site(join):
    member = await join()
    page = await member.post("/app/selection?from=//elsewhere.test/app/", do="hide")
    assert page.url == "https://memories.test/app/"


async def test_the_trash_is_searched_restored_and_emptied(join):
    admin = await join("allow_all")
    await fill(admin, 32, project="tea")
    hidden = await admin.note("Gift for Ana\nA kite", title="", private=True, pinned=True)
    await change(admin, await admin.get("/app/"), "delete", scope="all")
    found = await admin.get("/app/trash?q=KITE")
    assert names(found) == ["Gift for Ana"] and "version of “Gift for Ana”" in found.text
    await change(admin, found, "restore", scope="page")
    restored = await admin.run("read", asset=hidden.asset)
    assert restored.pinned and restored.private
    page = await submit(admin, await admin.get("/app/trash"), "Erase everything")
    assert "Erased 32 items for good." in page.text and "The trash is empty" in page.text
    assert await total(admin) == 1


async def test_erasing_spares_what_was_restored_meanwhile(join):
    admin = await join("allow_all")
    note = await admin.note()
    await admin.run("delete", asset=note.asset)
    stale = await admin.get("/app/trash")
    await admin.run("restore_many", assets=[note.asset])
    page = await submit(admin, stale, 'id="selection"', "/app/trash/erase", scope="page")
    assert "Erased 0 items" in page.text and await total(admin) == 1


async def test_a_search_is_counted_paged_marked_and_not_padded(join):
    member = await join()
    await fill(member, 40, body="Weekly planning meeting")
    await member.note("<b>Planned</b> the zeppelins 和健康饮食的计划", title="Trip")
    page = await member.get("/app/?q=planning+zeppelin")
    assert names(page) == ["Trip"] and "Also show 40 loose matches" in page.text
    assert "&lt;b&gt;<mark>Planned</mark>&lt;/b&gt; the <mark>zeppelins</mark>" in page.text
    assert "和<mark>健康饮食</mark>的" in (await member.get("/app/?q=健康饮食")).text
    first = await member.get("/app/?q=planning+zeppelin&loose=on")
    second = await member.get(link(first, "next"))
    assert "31–41 of 41" in second.text and len({*names(first), *names(second)}) == 41
    weak = await member.get("/app/?q=meeting+quokka")
    assert "Nothing matches well" in weak.text and len(names(weak)) == 5


async def test_a_kind_is_found_below_a_hundred_better_matches(join):
    member = await join()
    await fill(member, 101, body="tea tea", project="tea")
    await member.note("A long text that names tea once, " + "word " * 300, title="C", kind="card")
    await member.note("", title="tea.pdf", kind="file")
    assert names(await member.get("/app/?q=tea&kind=card")) == ["C"]
    assert names(await member.get("/app/?q=tea&kind=file")) == ["tea.pdf"]


async def test_a_tag_is_found_with_or_without_its_sign(join):
    member = await join()
    await member.note(title="Tagged", tags=["ops", *map(str, range(13))])
    await member.note("See #4711 about ops", title="Plain")
    await member.note(title="Odd", tags=["#a，b"])
    for query in ("q=%23ops", "tag=%23ops", "q=tea+%23OPS", "tag=ops，1"):
        page = await member.get(f"/app/?{query}")
        assert names(page) == ["Tagged"] and "and 2 more tags" in page.text, query
    assert names(await member.get("/app/?q=%234711")) == ["Plain"]
    assert names(await member.get("/app/?tag=%23a，b")) == ["Odd"]


async def test_a_filter_survives_opening_editing_and_deleting(join):
    member = await join("rwd")
    await fill(member, 32, project="tea")
    listed = await member.get("/app/?project=tea&start=30")
    opened = await member.get(html.unescape(re.search('"name" href="([^"]+)', listed.text)[1]))
    edit = html.unescape(re.search(r'href="([^"]+/edit[^"]*)', opened.text)[1])
    saved = await submit(member, await member.get(edit), "data-draft", title="New", project="tea")
    assert 'class="back" href="/app/?project=tea&amp;start=30"' in saved.text
    assert (await submit(member, saved, "/delete")).url == listed.url
