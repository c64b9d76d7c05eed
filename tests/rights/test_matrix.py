"""Every operation, with every scope, through every transport."""

from functools import partial

import pytest
from litestar import Router
from sqlalchemy import select

from center.api.memories import memory_routes
from center.operations import OPERATIONS
from center.store.tables import metadata
from mcp_tools.vault.backend import CATALOGUE
from tests.support.doors import DOORS, Door, fenced_visitors, open_house, within
from tests.support.samples import ROUTE_SAMPLES, SAMPLES, SECRET, Made, filled, perform

# They skip an id that they do not find, or take no id of an asset.
ANSWER_A_STRANGER = {
    *("edit_many", "delete_many", "restore_many", "purge_many", "take_back"),
    "read_many",
    "credential_names",
    "memory_smart_search",
    "hook_set",
    "webhook_disallow",
}
# They concern every project at once.
REFUSED_BEHIND_A_FENCE = {
    "purge_many",
    *("verify", "archive_audit", "activity", "purge", "type_create", "type_update", "type_delete"),
    *("hook_list", "hook_set", "hook_delete", "hook_fire"),
    *("webhook_list", "webhook_allow", "webhook_disallow"),
    *("project_alias", "project_unalias", "project_rename", "project_merge", "project_take_back"),
}


@pytest.fixture(scope="module")
async def house(tmp_path_factory):
    async with open_house(tmp_path_factory.mktemp("matrix")) as house:
        yield house


async def request_for(house, door):
    return await filled(door.sample, partial(perform, house.owner))


async def state(house):
    """What a write to the vault would change. Deliveries tally in the background, so not those."""
    tables, vault = metadata.tables, house.owner.caller.vault
    queries = [select(tables["vaults"].c.sequence).where(tables["vaults"].c.id == vault)]
    queries += [
        select(tables[name].c.sealed).where(tables[name].c.vault == vault)
        for name in ("hooks", "webhooks")
    ]
    return [(await house.owner.center.store.execute(query)).all() for query in queries]


async def test_every_operation_tool_and_route_has_a_sample(house):
    assert SAMPLES.keys() == OPERATIONS.keys()
    assert {door.name for door in DOORS if door.transport == "mcp"} == CATALOGUE.keys()
    routes = {
        f"{method} {route.path_format}"
        for route in Router("/v1", route_handlers=[memory_routes(house.owner.center)]).routes
        for method in route.methods - {"OPTIONS"}
    }
    assert routes == ROUTE_SAMPLES.keys()


@pytest.mark.parametrize("door", DOORS, ids=str)
async def test_a_door_opens_for_exactly_those_who_hold_its_rights(house, door):
    allowed, refused = [], []
    for visitor in house.visitors:
        is_accepted = door.transport == "mcp" or not visitor.is_connection
        (allowed if is_accepted and set(door.needs) <= set(visitor.rights) else refused).append(
            visitor
        )
    # An OAuth token is no bearer at /v1. Trying the strongest is enough.
    refused = [
        v for v in refused if door.transport == "mcp" or not v.is_connection or v.rights == "rwds"
    ]

    request = await request_for(house, door)
    before = await state(house)
    for visitor in refused:
        reply = await visitor.knock(door, request)
        # No scope could ever grant it, so to a connection such a tool does not exist.
        is_unknown = door.needs == "a" and visitor.is_connection and "Unknown tool" in reply.text
        assert reply.outcome == "forbidden" or is_unknown, (visitor.rights, reply.text)
    await try_from_another_vault(house, door, request)
    assert await state(house) == before

    assert allowed
    for count, visitor in enumerate(allowed):
        if count and set(door.needs) & set("wda"):
            request = await request_for(house, door)
        reply = await visitor.knock(door, request)
        assert reply.outcome == "done", (visitor.rights, reply.text)


@pytest.fixture(scope="module")
async def fenced(house):
    return await fenced_visitors(house, "shop")


async def request_in(house, door, project):
    def make(op, fields):
        is_shared = op in REFUSED_BEHIND_A_FENCE
        return perform(house.owner if is_shared else within(house.owner, project), op, fields)

    return await filled(door.sample, make)


@pytest.mark.parametrize("door", DOORS, ids=str)
async def test_behind_a_fence_a_door_opens_only_on_its_own_project(house, fenced, door):
    visitor = fenced[door.transport == "mcp" and door.needs != "a"]
    if door.op in REFUSED_BEHIND_A_FENCE:
        request, before = await request_in(house, door, "shop"), await state(house)
        reply = await visitor.knock(door, request)
        assert reply.outcome != "done" and "limited to shop" in reply.text, reply.text
        assert await state(house) == before
        return
    reply = await visitor.knock(door, await request_in(house, door, "shop"))
    assert reply.outcome == "done", reply.text
    # A type belongs to no project.
    if Made.__name__ in repr(door.sample) and door.op not in ("type_show", "card_create"):
        request, before = await request_in(house, door, "therapy"), await state(house)
        reply = await visitor.knock(door, request)
        assert reply.outcome != "done" or door.op in ANSWER_A_STRANGER, reply.text
        assert "green tea" not in reply.text and "therapy" not in reply.text
        assert await state(house) == before


async def try_from_another_vault(house, door, request):
    if door.transport != "mcp":  # A tool has no way to name a vault.
        for name in ("default", house.owner.caller.vault):
            reply = await house.stranger.knock(door, request | {"vault": name})
            assert reply.outcome == "forbidden", reply.text
    reply = await house.stranger.knock(door, request)
    assert house.owner.caller.vault not in reply.text and SECRET not in reply.text
    if Made.__name__ in repr(door.sample):
        assert "green tea" not in reply.text
        assert reply.outcome != "done" or door.op in ANSWER_A_STRANGER, reply.text


@pytest.mark.parametrize(
    "op", ["sudo", "init", "restore", "run", "backup", "sync", "grant", "Read"]
)
async def test_nothing_else_runs_even_with_allow_all(house, op):
    [visitor] = [each for each in house.visitors if "a" in each.rights]
    assert (await visitor.knock(Door("rpc", op, "", {}), {})).outcome == "forbidden"
    assert (await visitor.knock(Door("mcp", f"vault_{op}", "", {}), {})).outcome == "failed"
