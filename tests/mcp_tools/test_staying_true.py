"""A life that changes, through the tools, with every reply checked against its schema."""

from datetime import UTC, datetime

import pytest
from jsonschema import validate

from center.access.caller import Author
from center.access.rights import Right
from mcp_tools.backend import ToolError
from mcp_tools.instructions import ADVISED_TOOLS, instructions
from mcp_tools.vault.backend import CATALOGUE, VaultTools, description_of
from mcp_tools.vault.memory import tokens
from tests.support.center import center_in, user_of

DAY = 86400


@pytest.fixture(scope="module")
async def center(tmp_path_factory):
    async with center_in(tmp_path_factory.mktemp("tools")) as center:
        yield center


@pytest.fixture
async def user(center, tmp_path):
    center.store.clock.now = datetime(2026, 8, 11, tzinfo=UTC).timestamp()
    return await user_of(center, tmp_path.name)


async def call(user, tool, /, **arguments):
    name = tool if tool in CATALOGUE else f"memory_{tool}"
    tools = VaultTools(user.center.dispatcher, list(CATALOGUE), clock=user.center.store.clock)
    reply = (await tools.call(user.caller, name, arguments)).structured_content
    validate(reply, description_of(name).output_schema)
    return reply


async def save(user, content, **arguments):
    return (await call(user, "save", content=content, **arguments))["memory"]["id"]


async def recalled(user, query, **arguments):
    return [m["id"] for m in (await call(user, "recall", query=query, **arguments))["results"]]


async def test_a_change_is_noticed_settled_and_taken_back(user):
    old = await save(user, "Ivo lives in Porto")
    reply = await call(user, "save", content="Ivo lives in Ghent")
    new = reply["memory"]["id"]
    assert reply["similar"][0]["id"] == old and new in reply["hint"]
    first, second = (await call(user, "recall", query="where does Ivo live"))["results"]
    assert first["id"] == second["possibly_outdated_by"] == new
    assert (await call(user, "update", id=new, supersedes=[old]))["superseded"] == [old]
    assert await recalled(user, "Porto") == await recalled(user, "*") == [new]
    assert old not in str(await call(user, "context"))
    past = await call(user, "recall", query="Porto", include_outdated=True, format="lean")
    line = f"{old} 2026-08-11 [OUTDATED, replaced 2026-08-11 by {new}] Ivo lives in Porto"
    assert line in past["results"]
    await call(user, "update", id=old, current=True)
    assert await recalled(user, "Porto") == [old]


async def test_a_successor_keeps_the_pin(user):
    first = await save(user, "Lives in Porto", pinned=True)
    second = await save(user, "Lives in Ghent", supersedes=[first])
    third = await save(user, "Lives in Oslo")
    await call(user, "update", id=third, supersedes=[second])
    assert [memory["id"] for memory in (await call(user, "context"))["pinned"]] == [third]


async def test_a_save_that_cannot_supersede_saves_nothing(user):
    with pytest.raises(ToolError, match="nothing with the id"):
        await save(user, "Ivo lives in Ghent", supersedes="unknown")
    assert await recalled(user, "*") == []


async def test_a_memory_is_found_by_its_date_until_it_expires(user):
    visit = await save(user, "Sees the dentist", date="2026-08-18T09:30", expires="2026-08-18")
    lease = await call(user, "save", content="Rents a flat", expires="2027-02")
    assert lease["memory"]["expires"] == "2027-02-28T23:59:59Z"
    habit = await save(user, "Fears the dentist", type="preference")
    assert await recalled(user, "dentist", type="preference") == [habit]
    for query in ("dentist", "*"):
        for date, found in [("2026-08", [visit]), (2026, [visit]), ("2026-09/2027", [])]:
            assert await recalled(user, query, date=date) == found
    user.center.store.clock.advance(8 * DAY)
    assert await recalled(user, "dentist") == [habit]
    assert (await call(user, "get", id=visit))["memory"]["outdated"]
    assert (await call(user, "update", id=visit, current=True))["cleared"] == ["expires"]
    assert visit in await recalled(user, "dentist")


async def test_tagging_neither_renews_a_text_nor_takes_the_credit(center, user, tmp_path):
    old = await save(user, "Sees the dentist next Tuesday")
    center.store.clock.advance(60 * DAY)
    new = await save(user, "Bakes on Friday")
    tagger = await user_of(center, tmp_path.name, author=Author("owner:1", client="Tagger"))
    memory = (await call(tagger, "update", id=old, tags="health"))["memory"]
    assert (memory["saved_at"], memory["saved_by"]) == ("2026-08-11T00:00:00Z", "Assistant")
    assert [m["id"] for m in (await call(user, "list"))["memories"]] == [new, old]
    assert (await call(user, "history", id=old))["revisions"][0]["saved_by"] == "Tagger"


async def test_a_lean_context_has_what_is_current_once(user):
    walnuts = await save(user, "Ivo is allergic to walnuts")
    peanuts = await save(user, "Ivo is allergic to peanuts")
    repeated = await save(user, "Ivo bakes rye bread")
    await save(user, "Ivo bakes rye bread!")
    for number in range(80):
        await user.save(f"Parcel {number} arrived at the depot, and was signed for by the porter")
    context = await call(user, "context", format="lean")
    assert context.keys() == {"recent", "background", "truncated"}
    assert f"{walnuts} 2026-08-11 Ivo is allergic to walnuts" in context["background"]
    assert peanuts in str(context) and repeated not in str(context)
    assert tokens(await call(user, "context", format="lean", token_budget=300)) <= 300


async def test_every_list_can_be_lean(user):
    memory = (await call(user, "save", content="Hot", title="Tea", project="Home"))["memory"]
    line = f"{memory['id']} 2026-08-11 [Home] Tea: Hot"
    assert await call(user, "list", format="lean") == {"memories": [line], "truncated": False}
    for tool in ("recall", "smart_search"):
        assert (await call(user, tool, query="tea", format="lean"))["results"] == [line]
    [revision] = (await call(user, "history", id=memory["id"], format="lean"))["revisions"]
    assert revision.startswith(memory["revision"])


@pytest.mark.parametrize("rights", [Right.READ, Right.READ | Right.WRITE | Right.SECRETS])
async def test_forgotten_text_is_only_for_a_caller_that_may_forget(user, rights):
    memory = (await call(user, "save", content="marker"))["memory"]
    asset, revision, other = memory["id"], memory["revision"], user.holding(rights)
    await call(user, "forget", id=asset)
    for tool, arguments in [
        ("list", {"forgotten": True}),
        ("history", {"id": asset}),
        ("get", {"id": asset, "revision": revision}),
        ("vault_list", {"deleted": True}),
        ("vault_archive_read", {"asset": asset}),
        ("vault_diff", {"asset": asset, "to": revision}),
    ]:
        assert "marker" in str(await call(user, tool, **arguments))
        with pytest.raises(ToolError, match="may forget"):
            await call(other, tool, **arguments)
    for tool in ("vault_export", "vault_graph", "vault_facets", "context"):
        assert "marker" not in str(await call(other, tool))
    assert "marker" not in str(await call(other, "vault_archive_history", asset=asset))
    if Right.WRITE in rights:
        assert "marker" not in str(await call(other, "restore", id=asset))
        assert await recalled(other, "marker") == [asset]


async def test_several_memories_are_forgotten_at_once(user):
    ids = [await save(user, text) for text in ("tea", "coffee")]
    reply = await call(user, "forget", id="", ids=["unknown", *ids])
    assert (reply["success"], reply["ids"], reply["missing"]) == (False, ids, ["unknown"])
    assert await recalled(user, "*") == []
    ids = [await save(user, text) for text in ("milk", "juice")]
    assert (await call(user, "forget", id=ids))["ids"] == ids
    with pytest.raises(ToolError, match="`id`"):
        await call(user, "forget")


async def test_arguments_are_taken_as_models_send_them(user):
    asset = await save(user, "Waters ferns", concepts='["plants", "a,b"]', tags=["home"], date="")
    blank = {"limit": 0, "format": "", "tags": "[]", "until": 0, "token_budget": 0, "date": ""}
    assert await recalled(user, "ferns", **blank) == [asset]
    assert (await call(user, "list", cursor=""))["memories"][0]["tags"] == ["plants", "a,b", "home"]
    assert (await call(user, "smart_search", expandIds=f'["{asset}"]'))["results"]
    again = await call(user, "save", content="Waters ferns", pinned=True)
    assert again["duplicate"] and again["memory"]["pinned"]
    update = await call(user, "update", id=asset, content="", tags="", expected_revision="")
    assert update["cleared"] == ["tags"] and '"plants"' in update["hint"]
    with pytest.raises(ToolError, match="`tags` is not a list"):
        await save(user, "x", tags="['a', 'b']")


def test_instructions_fit_the_caller_and_the_backend():
    assert "web app" in instructions(["memory_recall"])
    assert "web app" not in instructions(ADVISED_TOOLS)
    assert "lean" not in instructions(ADVISED_TOOLS, is_vault=False)


async def test_taking_back_names_nothing_that_was_forgotten(user):
    asset = await save(user, "marker")
    tagged = await call(user, "vault_edit_many", assets=[asset], add_tags=["x"])
    await call(user, "forget", id=asset)
    writer = user.holding(Right.READ | Right.WRITE)
    report = await call(writer, "vault_take_back", batch=tagged["batch"])
    assert len(report["conflicts"]) == 1 and "marker" not in str(report)
