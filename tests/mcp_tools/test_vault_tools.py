import asyncio
import json
from datetime import UTC, datetime

import pytest

from center.access.rights import Right
from mcp_tools.backend import ToolError
from mcp_tools.vault.backend import VaultTools
from tests.support.center import ORDINARY, center_in, user_of

pytest_plugins = ["tests.support.center"]


async def call(user, tool, **arguments):
    tools = VaultTools(user.center.dispatcher, None)
    result = await tools.call(user.caller, f"memory_{tool}", arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def recalled(user, query, **arguments):
    return [
        each["id"] for each in (await call(user, "recall", query=query, **arguments))["results"]
    ]


async def test_a_saved_memory_is_recalled_with_all_its_fields(center, user):
    center.store.clock.now = datetime(2026, 1, 31, 12, tzinfo=UTC).timestamp()
    same = {"content": "Uses tabs", "title": "Style", "type": "preference", "project": "App"}
    saved = await call(user, "save", **same, concepts="code, style,code", files=["a,b.py"])
    memory = saved["memory"]
    assert saved["success"] and memory == same | {
        "id": memory["id"],
        "revision": memory["revision"],
        "tags": ["code", "style"],
        "files": ["a,b.py"],
        "saved_at": "2026-01-31T12:00:00Z",
        "saved_by": "Assistant",
    }
    found = await call(user, "recall", query="tabs", limit="5", project=None)
    assert found["results"][0].pop("score") > 0
    assert found == {"results": [memory], "truncated": False}
    for dates, matches in [
        ({"since": "2026-01-31", "until": "2026-01-31"}, True),
        ({"until": "2026-01-30"}, False),
        ({"since": "2026-01-31T13:00:00+01:00"}, True),
        ({"since": "2026-01-31T12:00:01Z"}, False),
        ({"since": center.store.now() + 1}, False),
    ]:
        assert bool(await recalled(user, "tabs", **dates)) == matches, dates


async def test_a_list_means_the_same_as_an_array_or_a_string(user):
    memory = (await call(user, "save", content="tea", concepts=[" hot ", ""]))["memory"]
    assert memory["tags"] == ["hot"]
    for tags in ("hot, ", ["hot ", ""], [""]):
        assert await recalled(user, "tea", tags=tags) == [memory["id"]]


async def test_an_exact_duplicate_returns_the_existing_memory_even_in_a_race(user):
    saves = [call(user, "save", content="Likes tea", project=p) for p in ("My App", "my-app") * 3]
    replies = await asyncio.gather(*saves)
    assert len({reply["memory"]["id"] for reply in replies}) == 1
    assert sum(reply.get("duplicate", False) for reply in replies) == 5
    assert "duplicate" not in await call(user, "save", content="Likes tea", project="other")


async def test_a_near_match_is_listed_and_never_replaced(user):
    old = (await call(user, "save", content="The user lives in Berlin"))["memory"]
    await user.save("The user has a cat called Miso that hunts moths")
    new = await call(user, "save", content="The user lives in Lisbon")
    assert new["similar"] == [old]
    assert await recalled(user, "Berlin") == [old["id"]]


async def test_a_write_only_caller_learns_nothing_by_saving(user):
    existing = await user.save("Likes tea")
    reply = await call(user.holding(Right.WRITE), "save", content="Likes tea")
    assert reply.keys() == {"success", "memory"}
    assert reply["memory"].keys() == {"id", "revision"} and reply["memory"]["id"] != existing
    with pytest.raises(ToolError, match="needs read"):
        await call(user.holding(Right.WRITE), "recall", query="tea")


async def test_the_tools_see_ordinary_content_only_whatever_the_caller_holds(user):
    keeper = user.holding(ORDINARY | Right.SECRETS | Right.ALLOW_ALL)
    hidden = await keeper.save("Likes tea", private=True)
    expanded = await call(keeper, "smart_search", expandIds=[hidden])
    assert (expanded["results"], expanded["missing"]) == ([], [hidden])
    assert (await call(keeper, "save", content="Likes tea")).keys() == {"success", "memory"}


async def test_snippets_expand_to_content(user):
    body = "filler " * 200 + "tea"
    asset = await user.save(body)
    [brief] = (await call(user, "smart_search", query="tea"))["results"]
    assert "content" not in brief and brief["snippet"].endswith("filler tea")
    assert (await call(user, "recall", query="tea", format="compact"))["results"] == [brief]
    narrative = await call(user, "recall", query="tea", format="narrative")
    assert narrative["text"] == f"1. {brief['snippet']}"
    [whole] = (await call(user, "smart_search", expandIds=f"{asset},{asset}"))["results"]
    assert whole["content"] == body


@pytest.mark.parametrize("filler", ["word ", "上海", '"\n'])
async def test_replies_keep_to_their_budget_and_say_when_they_were_cut(user, filler):
    saved = await call(user, "save", content="tea " + filler * 20_000)
    assert saved["memory"]["truncated"]
    short = await user.save("tea")
    for budget in (20, 150, 1000, None):
        reply = await call(user, "recall", query="tea", token_budget=budget)
        text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        assert reply["truncated"]
        assert sum(0.25 if char.isascii() else 1 for char in text) <= (budget or 8000) * 1.01
    cut = {each["id"]: each.get("truncated") for each in reply["results"]}
    assert cut == {short: None, saved["memory"]["id"]: True}


async def test_one_memory_that_cannot_fit_does_not_blank_the_reply(user):
    wanted = await user.save("Likes tea")
    await user.save("tea", title="tea", files=("x" * 1000,) * 40)
    assert await recalled(user, "tea") == [wanted]


@pytest.fixture(scope="module")
async def shared_user(tmp_path_factory):
    async with center_in(tmp_path_factory.mktemp("tools")) as center:
        yield await user_of(center)


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("save", {}, "content"),
        ("save", {"content": " \n"}, "content"),
        ("save", {"content": {"a": 1}}, "content"),
        ("save", {"content": "x", "private": True}, "private"),
        ("save", {"content": "x", "title": "x" * 1025}, "title"),
        ("save", {"content": "x", "concepts": [1]}, "concepts"),
        ("recall", {"query": ""}, "query"),
        ("recall", {"query": "x" * 4097}, "query"),
        ("recall", {"query": "x", "limit": -1}, "limit"),
        ("recall", {"query": "x", "limit": 101}, "limit"),
        ("recall", {"query": "x", "format": "xml"}, "format"),
        ("recall", {"query": "x", "since": "yesterday"}, "since"),
        ("recall", {"query": "x", "until": 10**18}, "until"),
        ("recall", {"query": "x", "token_budget": -1}, "token_budget"),
        ("smart_search", {}, "query"),
        ("smart_search", {"expandIds": ["a\0"]}, "expandIds"),
    ],
)
async def test_a_refusal_names_the_argument_to_change(shared_user, tool, arguments, named):
    with pytest.raises(ToolError, match=f"`{named}"):
        await call(shared_user, tool, **arguments)


async def test_input_schemas_are_flat(shared_user):
    described = await VaultTools(shared_user.center.dispatcher, None).describe()
    properties = [each for tool in described for each in tool.input_schema["properties"].values()]
    assert {each["type"] for each in properties} == {"string", "integer", "boolean", "array"}
    assert all(each["description"] and not {"anyOf", "$ref"} & each.keys() for each in properties)
