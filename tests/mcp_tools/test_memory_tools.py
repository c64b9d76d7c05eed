"""Reading, changing and forgetting memories, as a model does."""

import pytest

from center.access.rights import Right
from mcp_tools.backend import ToolError
from mcp_tools.vault.backend import VaultTools
from mcp_tools.vault.memory import tokens
from tests.support.center import ORDINARY, center_in, user_of

URL = "https://memories.test"


@pytest.fixture(scope="module")
async def center(tmp_path_factory):
    async with center_in(tmp_path_factory.mktemp("tools")) as center:
        yield center


@pytest.fixture
async def user(center, tmp_path):
    return await user_of(center, tmp_path.name)


async def call(user, tool, **arguments):
    tools = VaultTools(user.center.dispatcher, None, URL)
    return (await tools.call(user.caller, tool, arguments)).structured_content


def ids(memories):
    return [memory["id"] for memory in memories]


async def test_an_update_changes_only_what_is_given(user):
    saved = await call(user, "memory_save", content="In Berlin", concepts="home", project="Life")
    old = saved["memory"]
    change = {"id": old["id"], "expected_revision": old["revision"]}
    new = (await call(user, "memory_update", **change, content="In Lisbon", type=None))["memory"]
    assert (new["content"], new["tags"], new["project"]) == ("In Lisbon", ["home"], "Life")
    with pytest.raises(ToolError, match="has changed"):
        await call(user, "memory_update", **change, content="In Oslo")
    for given, tags in [({"tags": "a, b"}, ["a", "b"]), ({"concepts": []}, [])]:
        assert (await call(user, "memory_update", id=old["id"], **given))["memory"]["tags"] == tags
    restored = await call(user, "memory_restore", id=old["id"], revision=old["revision"])
    assert (restored["memory"]["content"], restored["memory"]["tags"]) == ("In Berlin", ["home"])


async def test_a_forgotten_memory_is_found_in_history_and_restored(user):
    asset = await user.save("Likes tea")
    await user.save("Likes coffee", asset)
    forgotten = await call(user.holding(Right.DELETE), "memory_forget", id=asset)
    assert "memory_restore" in forgotten["undo"]
    assert (await call(user, "memory_list"))["memories"] == []
    assert ids((await call(user, "memory_list", forgotten=True))["memories"]) == [asset]
    tombstone, *earlier = (await call(user, "memory_history", id=asset))["revisions"]
    assert tombstone["forgotten"]
    assert [each["content"] for each in earlier] == ["Likes coffee", "Likes tea"]
    first = await call(user, "memory_get", id=asset, revision=earlier[1]["revision"])
    assert first["memory"] == earlier[1]
    with pytest.raises(ToolError, match="earlier one"):
        await call(user, "memory_restore", id=asset, revision=tombstone["revision"])
    await call(user.holding(Right.READ | Right.WRITE), "memory_restore", id=asset)
    assert (await call(user, "memory_get", id=asset))["memory"]["content"] == "Likes coffee"


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("memory_update", {}, "something to change"),
        ("memory_update", {"content": " "}, "memory_forget"),
        ("memory_update", {"private": True}, "`private`"),
        ("memory_restore", {}, "`revision`"),
        ("memory_restore", {"revision": "none"}, "no such revision"),
        ("memory_get", {"offset": 4}, "`offset`"),
        ("memory_history", {"cursor": "x"}, "`cursor`"),
    ],
)
async def test_a_refusal_says_what_to_change(user, tool, arguments, named):
    with pytest.raises(ToolError, match=named):
        await call(user, tool, id=await user.save("tea"), **arguments)


@pytest.mark.parametrize("filler", ["word ", "上海🙂", '"\n'])
async def test_the_parts_of_a_long_text_add_up_to_it(user, filler):
    body = filler * 15_000
    asset, text, offset = await user.save(body, files=("x" * 1000,) * 40), "", 0
    while offset is not None:
        part = await call(user, "memory_get", id=asset, offset=offset)
        assert tokens(part) <= 8000 and part["truncated"]
        text, offset = text + part["memory"]["content"], part.get("next_offset")
    assert text == body
    fetched = await call(user, "fetch", id=asset)
    assert tokens(fetched) <= 8000 and fetched["metadata"]["next_offset"] == len(fetched["text"])


@pytest.mark.parametrize("budget", [1, 400, 8000])
async def test_paging_skips_nothing_however_low_the_budget(user, budget):
    saved = [await user.save(f"{number} " + "word " * 200) for number in range(7)]
    for number in range(6):
        await user.save(f"{number} " + "other " * 200, saved[-1])
    for tool, key, arguments in [
        ("memory_list", "memories", {}),
        ("memory_history", "revisions", {"id": saved[-1]}),
    ]:
        seen, page = [], {"next": ""}
        while page["next"] is not None:
            cursor = page["next"] or None
            page = await call(user, tool, **arguments, limit=5, cursor=cursor, token_budget=budget)
            assert budget == 1 or tokens(page) <= budget
            seen += [each["revision"] for each in page[key]]
        assert len(set(seen)) == len(seen) == 7


async def test_context_gives_each_memory_once_within_its_budget(user):
    pinned = await user.save("Is called Ada " * 300, pinned=True, category="preference")
    liked = await user.save("Likes tea", category="Preference")
    latest = await user.save("Uses Postgres", project="My App")
    await user.save("Uses Redis", project="Other")
    for budget, cut in [(8000, False), (700, True)]:
        context = await call(user, "memory_context", project="my-app", token_budget=budget)
        sections = [ids(context[name]) for name in ("pinned", "preferences", "recent")]
        assert sections == [[pinned], [liked], [latest]]
        assert context["projects"] == ["My App"]
        assert context["truncated"] == cut and tokens(context) <= budget


async def test_search_and_fetch_have_the_shapes_of_deep_research(user):
    asset = await user.save("Likes green tea", title="Tea")
    cited = {"id": asset, "title": "Tea", "url": f"{URL}/app/memories/{asset}"}
    assert await call(user, "search", query="green") == {"results": [cited]}
    fetched = await call(user, "fetch", id=asset)
    assert fetched.pop("metadata")["saved_by"] == "Assistant"
    assert fetched == cited | {"text": "Likes green tea"}


async def test_what_is_private_does_not_exist_for_any_memory_tool(user):
    keeper = user.holding(ORDINARY | Right.SECRETS | Right.ALLOW_ALL)
    asset = await keeper.save("marker", project="marker", pinned=True)
    await keeper.save("marker", asset, private=True)
    for tool in ("fetch", "memory_get", "memory_history", "memory_restore", "memory_forget"):
        with pytest.raises(ToolError, match="There is nothing"):
            await call(keeper, tool, id=asset)
    with pytest.raises(ToolError, match="There is nothing"):
        await call(keeper, "memory_update", id=asset, content="x")
    for tool in ("memory_context", "memory_list"):
        assert "marker" not in str(await call(keeper, tool))
