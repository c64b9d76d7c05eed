import base64
import re
from typing import Any, Literal

import msgspec
import pytest
from jsonschema import Draft202012Validator

from center.access.rights import Right
from mcp_tools.backend import ToolError
from mcp_tools.vault.arguments import checked, input_schema
from mcp_tools.vault.backend import CATALOGUE, VaultTools, description_of
from mcp_tools.vault.memory import tokens
from tests.support.center import ORDINARY, center_in, user_of
from tests.support.site import READ, WRITE

SECRETS = "memory:secrets"


@pytest.fixture(scope="module")
async def center(tmp_path_factory):
    async with center_in(tmp_path_factory.mktemp("tools")) as center:
        yield center


@pytest.fixture
async def user(center, tmp_path):
    return await user_of(center, tmp_path.name, ORDINARY | Right.SECRETS)


async def call(user, operation, /, **arguments):
    tools = VaultTools(user.center.dispatcher, list(CATALOGUE))
    return (await tools.call(user.caller, f"vault_{operation}", arguments)).structured_content


def check_flat(schema):
    assert isinstance(schema["type"], str)
    assert not {"$ref", "$defs", "$schema", "anyOf", "oneOf", "allOf", "if"} & schema.keys()
    nested = [*schema.get("properties", {}).values()]
    nested += [schema["items"]] if schema["type"] == "array" else []
    for each in (*nested, schema.get("additionalProperties")):
        if isinstance(each, dict):
            check_flat(each)


def test_every_tool_has_a_schema_that_every_client_takes():
    for name in CATALOGUE:
        tool = description_of(name)
        assert re.fullmatch(r"[a-z0-9_]{1,64}", name) and tool.description
        Draft202012Validator.check_schema(tool.input_schema)
        check_flat(tool.input_schema)
        assert "op" not in (*tool.input_schema["properties"], *tool.input_schema["required"])
        assert not (tool.reads_only and (tool.destructive or tool.reaches_out)), name


def test_free_form_json_may_come_as_text():
    class Free(msgspec.Struct):
        value: Any
        world: dict[str, Any] = {}
        digits: Literal[6, 8] = 6

    types = [each["type"] for each in input_schema(Free)["properties"].values()]
    assert types == ["string", "object", "integer"]
    for sent, meant in [('{"a": [1]}', {"a": [1]}), ([1], [1]), ("007", "007"), ("[x", "[x")]:
        assert checked(Free, {"value": sent}, strict=True).value == meant
    assert checked(Free, {"value": None, "world": '{"a": 1}'}, strict=True) == Free(None, {"a": 1})


async def test_arguments_have_their_wire_names_and_strict_types(user):
    first = await call(user, "put", content={"body": "one"})
    await call(user, "put", asset=first["asset"], content={"body": "two"})
    diff = await call(user, "diff", asset=first["asset"], **{"from": first["revision"]})
    assert diff["from"] == first["revision"] and "+two" in diff["body"]
    for wrong in ({"limit": "5"}, {"deleted": "true"}, {"vault": "other"}, {"op": "purge"}):
        with pytest.raises(ToolError, match=f"`{next(iter(wrong))}`"):
            await call(user, "list", **wrong)


async def test_a_long_reply_is_cut_and_says_so(user):
    body = base64.urlsafe_b64encode(bytes(300_000)).decode()
    file = await call(user, "put", content={"kind": "file", "title": "a.bin", "body": body})
    read = await call(user, "read", asset=file["asset"])
    assert read["truncated"] and read["size"] == 300_000 and tokens(read) <= 8000


async def test_a_long_page_is_shortened_so_that_its_cursor_skips_nothing(user):
    saved = [await user.save(f"{number} " + "word " * 2000) for number in range(8)]
    page = await call(user, "list")
    assert page["truncated"]
    seen = page["assets"]
    while page["next"]:
        assert tokens(page) <= 8000
        page = await call(user, "list", cursor=page["next"])
        seen += page["assets"]
    assert [each["id"] for each in seen] == saved[::-1]


@pytest.mark.parametrize(
    ("allowed", "offered"), [("", False), ("vault_purge", False), ("vault_read", True)]
)
async def test_secrets_are_offered_only_when_a_tool_can_use_them(make_site, allowed, offered):
    site = await make_site(ALLOWED_TOOLS=allowed)
    assistant = await site.register()
    for path in ("oauth-authorization-server", "oauth-protected-resource"):
        assert (SECRETS in (await site.http.get(f"/.well-known/{path}")).text) == offered
    assert (SECRETS in (await site.http.post("/mcp")).headers["www-authenticate"]) == offered
    tokens = await assistant.redeem(await assistant.code(scope=f"{READ} {SECRETS}"))
    assert tokens.json()["scope"] == READ  # It is never ticked beforehand.


async def test_only_the_secrets_scope_takes_a_connection_beyond_ordinary_content(make_site):
    site = await make_site(ALLOWED_TOOLS="vault_read,vault_purge,vault_otp,memory_get")
    keeper = await user_of(site.services.center, rights=ORDINARY | Right.SECRETS)
    asset = await keeper.save("marker", private=True)
    plain, trusted = await site.connect(), await site.register()
    scopes = [READ, WRITE, SECRETS]
    await trusted.redeem(await trusted.code(scopes, scope=" ".join(scopes)))
    assert (await trusted.call("vault_read", asset=asset))["body"] == "marker"
    assert "There is nothing" in (await plain.attempt("vault_read", asset=asset)).text
    assert "There is nothing" in (await trusted.attempt("memory_get", id=asset)).text

    listed = await trusted.tools()
    reads_only = {name: tool["annotations"]["readOnlyHint"] for name, tool in listed.items()}
    assert reads_only == {"vault_read": True, "vault_otp": False, "memory_get": True}
    refused = await trusted.attempt("vault_purge", asset=asset)
    assert "www-authenticate" not in refused.headers and "Unknown tool" in refused.text
