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
    assert "Undone for 0 items." in (await undo(member, page)).text
