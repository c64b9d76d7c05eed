"""Pages count, name and show things as a person would."""

import pytest

from gateway.web.app import wording
from gateway.web.app.markdown import rendered


async def test_projects_count_what_their_lists_show(join):
    admin = await join("allow_all")
    await admin.note("open", project="atlas")
    await admin.note("hidden", project="atlas", private=True)
    await admin.run("env_card", title="Prod", project="atlas", variables={"A": "1", "B": "2"})
    assert "3 items" in (await admin.get("/app/?project=atlas")).text
    assert "See 3 items" in (await admin.get("/app/projects?project=atlas")).text


async def test_a_project_of_private_memories_can_be_renamed_but_is_not_listed_unasked(join):
    admin = await join("allow_all")
    await admin.note("hidden", project="diary", private=True)
    assert (await admin.run("project_list")).projects == []
    assert "/app/projects/rename" in (await admin.get("/app/projects?project=diary")).text


async def test_an_untitled_memory_is_listed_without_its_marks(join):
    member = await join("allow_all")
    note = await member.note("**Tea**, as in [[Drinks|my drinks]]")
    await member.note("other", title="Use **kwargs")
    listed = (await member.get("/app/")).text
    assert listed.count(">Tea, as in my drinks<") == 1 and ">Use **kwargs<" in listed
    await member.run("delete", asset=note.asset)
    assert "[[" not in (await member.get("/app/trash")).text


@pytest.mark.parametrize(
    ("text", "shown"),
    [("- [ ] milk\n- [x] tea", "☐ milk · ☑ tea"), ("买什么？\n绿茶", "买什么？ 绿茶")],
)
def test_an_excerpt_reads_as_prose(text, shown):
    assert wording.excerpt(text) == shown


def test_a_token_from_the_settings_is_named_in_words():
    assert wording.person("static:ecc485be85b0c2f0") == "Server token ecc485"


async def test_the_way_back_for_a_removed_variable_is_named(join):
    admin = await join("allow_all")
    card = await admin.run("env_card", title="Prod", variables={"A": "1", "B": "2"})
    form = await admin.get(f"/app/secrets/{card.asset}/edit")
    saved = await admin.browser.submit(form, f"/app/secrets/{card.asset}/edit", remove="variable:A")
    assert "restore the earlier version in History" in saved.text


@pytest.mark.parametrize("mark", "，。、；！？）」”")
async def test_a_bare_address_ends_at_chinese_punctuation(mark):
    for before in ("见 ", "**见** "):
        html = await rendered(f"{before}https://example.com/茶{mark}然后")
        assert f">https://example.com/茶</a>{mark}然后" in html


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**重要：**不要忘记", "<strong>重要：</strong>不要忘记"),
        ("这是**“绿茶”**的事", "这是<strong>“绿茶”</strong>的事"),
        ("**甲**，还有。**乙**", "<strong>甲</strong>，还有。<strong>乙</strong>"),
        ("**甲：**好。**乙：**坏", "<strong>甲：</strong>好。<strong>乙：</strong>坏"),
        ("`**甲：**好` a**b:**c 二 * 三", "<code>**甲：**好</code> a**b:**c 二 * 三"),
    ],
)
async def test_emphasis_needs_no_space_beside_chinese_punctuation(text, html):
    assert await rendered(text, inline=True) == html
