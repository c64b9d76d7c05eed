"""Links in a note's text: on its page, in the editor and in the graph."""

import base64
import html
import json
import re
from dataclasses import replace

import pytest

from center.access.caller import Caller
from center.access.fence import Fence
from center.access.rights import Right
from center.links.operations import FindLinks, LinkMap
from gateway.web.app import markdown, wording
from tests.support.visitors import HOSTILE


def path_of(note):
    return f"/app/memories/{note.asset}"


async def text_of(member, note, query=""):
    return (await member.get(path_of(note) + query)).text


async def edit(member, note, **fields):
    editor = await member.get(f"{path_of(note)}/edit")
    await member.browser.submit(editor, f"{path_of(note)}/edit", **fields)
    return await member.run("read", asset=note.asset)


async def stored_file(member, name, data=b"bytes"):
    return await member.note(base64.urlsafe_b64encode(data).decode(), kind="file", title=name)


async def test_each_kind_of_link_leads_to_its_note(join):
    member = await join()
    tea = await member.note("## Its *kinds*", title="Green tea", source="Green tea.md")
    body = "[[green tea]] [[Green tea|cha]] [[Green tea#Its kinds]] [x](../Green%20tea.md)"
    page = await text_of(member, await member.note(body, title="Shop", source="a/Shop.md"))
    for words in ("green tea", "cha", "x"):
        assert f'<a href="{path_of(tea)}">{words}</a>' in page
    assert f'href="{path_of(tea)}#heading-its-kinds"' in page and "Links to (1)" in page
    target = await text_of(member, tea)
    assert 'id="heading-its-kinds"' in target and "Linked from (1)" in target


async def test_only_stored_raster_pictures_are_shown(join):
    member = await join()
    pot, drawing = await stored_file(member, "Pot.PNG"), await stored_file(member, "a.svg")
    body = "![[pot.png|90]] ![A pot](img/Pot.PNG) ![[a.svg]] ![[no.png]] ![](https://a.test/b.png)"
    page = (await text_of(member, await member.note(body, title="Pictures"))).partition("<main")[2]
    assert re.findall(r'<img src="(.*?)"', page) == [f"{path_of(pot)}/download"] * 2
    assert 'width="90"' in page and 'alt="A pot"' in page and "/app/new" not in page
    for file, kind in ((pot, "image/png"), (drawing, "application/octet-stream")):
        headers = (await member.get(f"{path_of(file)}/download")).headers
        assert (headers["content-type"], headers["x-content-type-options"]) == (kind, "nosniff")


@pytest.mark.parametrize("form", ["[[{}]]", "![[{}]]", "[[a|{}]]", "![[a.png|{}]]", "[[a#{}]]"])
async def test_a_links_words_stay_text(join, form):
    member = await join()
    await stored_file(member, "a.png")
    page = await text_of(member, await member.note(form.format(HOSTILE), title="Odd"))
    assert "<img src=x" not in page and "&lt;img src=x" in page and "[[" not in page


async def test_a_missing_note_can_be_created_from_its_link(join):
    member, reader = await join(), await join("read")
    note = await member.note("See [[Black tea]]", title="Shop", project="shop")
    assert '<span class="unresolved"' in await text_of(reader, note)
    offer = re.search(r'href="([^"]*)" class="unresolved"', await text_of(member, note))[1]
    editor = await member.get(html.unescape(offer))
    made = await member.browser.submit(editor, "/app/new", body="Strong")
    assert ">Black tea</h1>" in made.text and "Linked from (1)" in made.text
    assert "project=shop" in made.text and "unresolved" not in await text_of(member, note)


async def test_typing_a_link_stores_it_and_removing_it_leaves_the_others(join):
    member = await join()
    tea, cup = await member.note(title="Tea"), await member.note(title="Cup")
    note = await member.note("Nothing yet", title="Shop", links=[cup.asset])
    assert (await edit(member, note, body="[[Tea]] [[Shop]]")).links == (cup.asset, tea.asset)
    assert (await edit(member, note, body="No more")).links == (cup.asset,)
    assert "Linked from" not in await text_of(member, tea)


async def test_a_writer_who_cannot_read_can_still_type_a_link(join):
    member, writer = await join(), await join("write")
    tea = await member.note(title="Tea")
    await writer.browser.submit(await writer.get("/app/new"), "/app/new", body="[[Tea]]")
    assert "Linked from (1)" in await text_of(member, tea)


async def test_links_follow_a_rename_a_delete_and_a_restore(join):
    member = await join("rwd")
    tea, note = await member.note(title="Tea"), await member.note("[[Tea]]", title="Shop")
    assert (await edit(member, note, title="Store", body="[[Tea]]")).aliases == ()
    assert (await edit(member, tea, title="Cha")).aliases == ("Tea",)
    assert f'<a href="{path_of(tea)}">Tea</a>' in await text_of(member, note)
    await member.run("delete", asset=tea.asset)
    assert 'class="unresolved"' in await text_of(member, note)
    await member.run("reapply", asset=tea.asset, revision=tea.revision)
    assert "Links to (1)" in await text_of(member, note)


async def test_what_a_caller_cannot_see_is_neither_found_nor_a_way_through(join, center):
    member = await join()
    await member.note("[[Shop]] [[Far]]", title="Diary", private=True, project="shop")
    await member.note("[[Shop]] [[Far]]", title="Other", project="other")
    await member.note(title="Far", project="shop")
    shop = await member.note("[[Diary]] [[Other]]", title="Shop", project="shop")
    whole = Caller.of(member.principal)
    for caller, seen in (
        (whole, {"Diary", "Other"}),
        (replace(whole, rights=Right.READ), {"Other"}),
        (replace(whole, rights=Right.READ, fence=Fence(("shop",))), set()),
    ):
        found = await center.dispatcher.run(caller, FindLinks(("Diary", "Other"), shop.asset))
        around = await center.dispatcher.run(caller, LinkMap(shop.asset, depth=2))
        assert set(found.found) == seen
        assert {node.title for node in around.nodes} == {"Shop", *seen, *["Far"] * bool(seen)}


async def test_long_lists_of_links_are_counted_and_reached(join):
    member = await join()
    records = [{"key": f"n{n}", "title": f"N{n:02}", "body": "[[Hub]]"} for n in range(70)]
    await member.run("import", records=records)
    hub = await member.note(" ".join(f"[[N{n:02}]]" for n in range(35)), title="Hub")
    page = await text_of(member, hub)
    assert "Links to (35)" in page and "Linked from (70)" in page and "N69" not in page
    assert "?all=linked-from" in page and "N69" in await text_of(member, hub, "?all=linked-from")
    assert "Show all 71" in (await member.get("/app/graph")).text
    assert (await member.get("/app/graph?all=1")).text.count('class="name grow"') == 71
    assert "1 note matches" in (await member.get("/app/graph?q=n69")).text


async def test_the_graph_has_each_linked_memory_once(join):
    member = await join()
    assert "No links yet" in (await member.get("/app/graph")).text
    leaf = await member.note(title="Leaf")
    await member.note("[[Leaf]]", title="Branch", links=[leaf.asset])
    root = await member.note("[[Branch]] [[Root]]", title="Root")
    await member.note(title="Alone")
    for query, titles, links in (
        ("", ["Branch", "Leaf", "Root"], 2),
        (f"?asset={root.asset}", ["Root", "Branch"], 1),
        (f"?asset={root.asset}&depth=2", ["Root", "Branch", "Leaf"], 2),
    ):
        page = (await member.get(f"/app/graph{query}")).text
        drawing = json.loads(re.search("data-drawing='(.*?)'", page)[1])
        assert [node["title"] for node in drawing["nodes"]] == titles
        assert len(drawing["links"]) == links


@pytest.mark.parametrize(
    ("body", "source"),
    [
        ("created: 2024\nby: [[Ann]], Bo\n\nText", "a/Note.md"),
        ('---\r\ncreated: 2024\r\nby:\r\n  - "[[Ann]]"\r\n  - Bo\r\n---\r\nText', ""),
    ],
)
async def test_front_matter_is_shown_as_properties(join, body, source):
    member = await join()
    ann = await member.note(title="Ann")
    page = await text_of(member, await member.note(body, title="Note", source=source))
    assert (
        f'<dt>created</dt><dd>2024</dd><dt>by</dt><dd><a href="{path_of(ann)}">Ann</a>, Bo' in page
    )
    assert "</dl><p>Text</p>" in page


async def test_a_note_keeps_a_first_line_with_a_colon_and_shows_every_tag(join):
    member, tags = await join(), [f"t{n}" for n in range(12)]
    page = await text_of(member, await member.note("Rule: be kind", title="Note", tags=tags))
    assert "<p>Rule: be kind</p>" in page and re.findall(r">#(t\d+)<", page) == tags


async def test_tasks_and_bare_addresses_render():
    page = await markdown.rendered("- [x] tea\n- [ ] cup\n\nhttps://a.test/b and README.md")
    assert page.count('type="checkbox"') == 2 and page.count(" checked") == 1
    assert re.findall(r'href="(.*?)"', page) == ["https://a.test/b"]


def test_an_excerpt_has_a_links_words_without_its_marks():
    assert wording.excerpt("[[Tea]], [[Cup|mug]] and [pot](Pot.md)") == "Tea, mug and pot"


async def test_a_wiki_link_never_leads_to_another_site():
    assert "href" not in await markdown.rendered("[[//example.com|Tea]] ![[//example.com/a.png]]")
