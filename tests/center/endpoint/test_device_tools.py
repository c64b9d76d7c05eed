import logging
from contextlib import asynccontextmanager

import pytest
from jsonschema import validate

from center.access.members import NewMember
from center.client import CenterClient
from gateway.cli.endpoint.stdio import new_session
from mcp_tools.backend import ToolError
from tests.center.endpoint.machine import Machine
from tests.support.api import ADMIN, serve_api

pytestmark = pytest.mark.anyio

ASKED = {"card": "deploy", "intent": "reveal_plaintext", "reason": "The user asked."}


@pytest.fixture
def paired(standalone, tmp_path):
    """With the secrets `deploy` and `login` sealed to it, and a grant in grant.token."""
    approver = Machine(tmp_path / "approver")
    with serve_api(tmp_path / "center") as api, CenterClient(api.url, ADMIN) as operator:
        admin, member = (
            {
                "MEMORIES_CENTER_URL": api.url,
                "MEMORIES_CENTER_TOKEN": operator.add_member(wanted).token,
            }
            for wanted in (NewMember(id="admin", scope="rwd"), NewMember(id="laptop"))
        )
        approver.ok("device approver init --backend owner-file")
        standalone.ok("device hosted init --backend owner-file")
        pairing = standalone.ok("device hosted pair", **member)
        approval = f"{pairing['code']} --yes --fingerprint {pairing['qr']['fingerprint']}"
        approver.ok(f"device approver approve {approval}", **admin)
        standalone.ok(f"device hosted claim --request-id {pairing['request_id']}", **member)
        approver.ok("device approver seal deploy", "hunter2", **admin)
        approver.ok("device approver seal login", "JBSWY3DPEHPK3PXP", **admin)
        standalone.grant("read")
        yield standalone


@asynccontextmanager
async def serving(machine, allow_reveal=False, granted=True):
    token_file = machine.home.parent / "grant.token" if granted else None
    session = await new_session(machine.home, token_file, [], allow_reveal)

    async def call(name, **arguments):
        result = await session.backend.call(session.caller, name, arguments)
        validate(result.structured_content, described[name].output_schema)
        return result.structured_content

    described = {tool.name: tool for tool in await session.backend.describe()}
    yield {name: tool for name, tool in described.items() if session.may_use(name)}, call


async def test_an_unpaired_machine_has_no_device_tools(standalone):
    standalone.grant("allow_all")
    async with serving(standalone) as (tools, _):
        assert "memory_save" in tools and "device_list" not in tools


async def test_revealing_needs_the_flag_the_intent_a_reason_and_a_usable_grant(paired, caplog):
    caplog.set_level(logging.INFO, "mcp_tools")
    async with serving(paired) as (tools, call):
        assert "memory_recall" in tools and "sealed_reveal" not in tools
        listed = (await call("device_list"))["envelopes"]
        assert {each["card"] for each in listed} == {"deploy", "login"}

    async with serving(paired, allow_reveal=True) as (tools, call):
        assert not tools["sealed_reveal"].reads_only
        for name, value in (("intent", None), ("intent", "yes"), ("reason", None), ("reason", " ")):
            with pytest.raises(ToolError, match=name):
                await call("sealed_reveal", **ASKED | {name: value})
        assert await call("sealed_reveal", **ASKED) == {"card": "deploy", "secret": "hunter2"}
        assert caplog.records[-1].fields == {"card": "deploy", "reason": ASKED["reason"], "otp": 0}
        code = (await call("sealed_reveal", **ASKED | {"card": "login", "otp": True}))["code"]
        assert code.isdecimal() and len(code) == 6

        paired.ok("lock")
        with pytest.raises(ToolError, match="locked"):
            await call("sealed_reveal", **ASKED)
        paired.ok("unlock")
        paired.grant("write")
        with pytest.raises(ToolError, match="needs read"):
            await call("sealed_reveal", **ASKED)

    # As with a SaaS Center, where no grant can be made.
    paired.stop()
    async with serving(paired, granted=False) as (tools, call):
        assert list(tools) == ["device_list"] and len((await call("device_list"))["envelopes"]) == 2
    async with serving(paired, allow_reveal=True, granted=False) as (tools, call):
        assert (await call("sealed_reveal", **ASKED))["secret"] == "hunter2"
