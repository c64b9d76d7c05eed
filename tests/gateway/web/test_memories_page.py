import html
import re

import pytest

from gateway.web.app import wording
from gateway.web.app.paging import PAGE
from tests.support.visitors import ESCAPED, HOSTILE, owner_of


def names(page):
    return re.findall(r'class="name"[^>]*>(.*?)<', re.sub("</?mark>", "", page.text))


async def test_an_empty_vault_shows_how_to_connect_an_assistant(join):
    page = await (await join()).get("/app/")
    assert "https://memories.test/mcp" in page.text and "server-readable" in page.text


async def test_paging_shows_each_memory_once_and_keeps_the_filter(join):
    member = await join()
    notes = [{"key": str(n), "title": f"Note {n}", "tags": ["a&b"]} for n in range(2 * PAGE + 1)]
    await member.run("import", records=[{"key": "other", "title": "Untagged"}, *notes])
    shown, onward = [], ["/app/?tag=a%26b"]
    while onward:
        page = await member.get(html.unescape(onward[0]))
        shown += names(page)
        onward = re.findall(r'href="([^"]+)" rel="next"', page.text)
    assert sorted(shown) == sorted(note["title"] for note in notes)


@pytest.mark.parametrize("words", ["", "tea"])
async def test_each_filter_narrows_the_list_and_a_search(join, words):
    member, colleague = await join(), await join()
    await member.note(title="Tagged", tags=["Drinks"])
    await member.note(title="Filed", project="Tea House")
    await member.note(title="A card", kind="card")
    await colleague.note(title="Theirs")
    for wanted, title in [
        ("tag=drinks", "Tagged"),
        ("project=tea-house", "Filed"),
        ("kind=card", "A card"),
        (f"writer={colleague.principal.subject}", "Theirs"),
    ]:
        assert names(await member.get(f"/app/?q={words}&{wanted}")) == [title]
    assert "Nothing matches" in (await member.get(f"/app/?q={words}&tag=none")).text


async def test_a_word_is_found_before_it_is_finished_but_never_in_a_private_note(join):
    member = await join()
    await member.note("Staying in Lisbon", title="Trip")
    await member.note("Lisbon surprise", title="Gift", private=True)
    assert names(await member.get("/app/?q=lisb")) == ["Trip"]
    assert names(await member.get("/app/")) == ["Gift", "Trip"]


async def test_a_pinned_memory_comes_first_and_once(join):
    member = await join()
    older = await member.note(title="Older")
    await member.post(f"/app/memories/{older.asset}/pin", pinned="on")
    await member.note(title="Newer")
    assert names(await member.get("/app/")) == ["Older", "Newer"]


async def test_a_bad_query_is_refused_by_name_and_a_hostile_one_stays_text(join):
    member = await join()
    for query in ("start=x", "start=-1", "kind=poem", "tag=" + "x" * 2000, "q=" + "x" * 5000):
        assert (await member.get(f"/app/?{query}")).status_code == 400, query
    asked = dict.fromkeys(("q", "tag", "project", "writer"), HOSTILE)
    page = await member.browser.http.get("/app/", params=asked)
    assert page.text.count(ESCAPED) == 4 and "<img src=x" not in page.text


async def test_the_owner_follows_a_citation_into_its_vault_and_creates_none_by_looking(
    shared_site, join
):
    member, owner = await join(), await owner_of(shared_site)
    note, vault = await member.note(), member.principal.vault.name
    page = await owner.get(f"/app/memories/{note.asset}")
    assert page.url.params["vault"] == vault and f"/edit?vault={vault}" in page.text
    assert (await owner.get("/app/?vault=unheard-of")).status_code == 404


async def test_a_member_sees_the_owner_by_that_name(shared_site, join):
    member, owner = await join(), await owner_of(shared_site)
    await owner.post(f"/app/new?vault={member.principal.vault.name}", title="Tea")
    assert "The owner · " in (await member.get("/app/")).text


def test_an_excerpt_is_one_line_without_marks():
    note = "## Plan\n\n- **Pack** `light`.\n\n| a | b |\n|---|---|\nSee [the map](https://a.test)"
    assert wording.excerpt(note) == "Plan · Pack light. a | b · See the map"


async def test_static_files_are_compressed_and_cached_and_pages_are_neither(join):
    member = await join()
    script, page = await member.get("/static/app.js"), await member.get("/app/")
    assert script.headers["content-encoding"] == "gzip"
    assert script.headers["cache-control"] == "max-age=3600"
    assert "content-encoding" not in page.headers and page.headers["cache-control"] == "no-store"
