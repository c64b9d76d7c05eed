"""A real daemon, and the official SDK's client on `memories mcp serve`."""

import json

import pytest
from mcp import Client, StdioServerParameters

from center.access.grants import NewGrant
from gateway.cli.endpoint.sockets import connected, socket_path
from tests.support.sdk import call, recall, text_of

pytestmark = pytest.mark.anyio

PASSWORD = "the password of this device"
TOOLS = "memory_save,memory_recall,memory_get,memory_list,vault_read,vault_credential_copy"


async def test_an_assistant_on_stdio_reaches_no_private_content_with_allow_all(program):
    home, token_file = program.home / "device", program.cwd / "grant.token"
    granting = ("memories", "mcp", "grant", "default", token_file, "--scope", "allow_all")
    assistant = StdioServerParameters(
        command=str(program.commands / "memories"),
        args=["mcp", "serve", "--token-file", str(token_file), "--home", str(home)],
        env={"ALLOWED_TOOLS": TOOLS},
    )
    with program._serving(["daemon", "--home", home], {}) as daemon, connected(home) as owner:
        owner.init(PASSWORD)
        owner.sudo(PASSWORD)
        diary = owner.rpc({"op": "put", "content": {"body": "tea marker", "private": True}})
        key = owner.rpc({"op": "credential_set", "title": "tea marker", "secret": "marker"})
        granted = program.run(*granting, "--home", home)
        assert granted.returncode == 0, granted.stderr
        token = token_file.read_text().strip()

        async with Client(assistant) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == TOOLS.split(",")[:-1]
            await call(client, "memory_save", content="I drink oolong tea.")
            assert len(await recall(client, "tea")) == 1
            assert "marker" not in text_of(await call(client, "memory_list"))
            for hidden in (diary, key):
                result = await client.call_tool("vault_read", {"asset": hidden["asset"]})
                assert result.is_error and "nothing with the id" in text_of(result)

            owner.revoke_grant(json.loads(granted.stdout)["id"])
            assert "expired or revoked" in text_of(await client.call_tool("memory_list", {}))
            token_file.write_text(owner.issue_grant(NewGrant()).token)
            await call(client, "memory_list")
            owner.lock_vault()
            assert "memories unlock" in text_of(await client.call_tool("memory_list", {}))
            assert daemon.stop() == 0 and not socket_path(home).exists()
            assert "No daemon is running" in text_of(await client.call_tool("memory_list", {}))

    assert not [text for text in (PASSWORD, token, "marker", "oolong") if text in daemon.log]
