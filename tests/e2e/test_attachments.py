"""The context as a prompt and a resource, through the official SDK's client."""

from uuid import uuid4

import pytest
from mcp import Client, MCPError, StdioServerParameters

from center.access.grants import NewGrant
from gateway.cli.endpoint.sockets import connected
from tests.support.sdk import HANDSHAKE, MODERN, Assistant, call

pytestmark = pytest.mark.slow


async def check_attaching(client):
    own, other = uuid4().hex, uuid4().hex
    for project in (own, other):
        await call(client, "memory_save", content=f"Rule {project}", project=project, pinned=True)
    [prompt] = (await client.list_prompts()).prompts
    [resource] = (await client.list_resources()).resources
    [template] = (await client.list_resource_templates()).resource_templates
    assert other in (await client.read_resource(resource.uri)).contents[0].text
    [message] = (await client.get_prompt(prompt.name, {"project": own})).messages
    read = await client.read_resource(template.uri_template.format(project=f"%2Fcode%2F{own}"))
    assert read.contents[0].text == message.content.text
    assert f"Rule {own}" in message.content.text and other not in message.content.text
    with pytest.raises(MCPError, match="project"):
        await client.get_prompt(prompt.name, {"project": "x" * 2000})
    with pytest.raises(MCPError, match="Unknown resource"):
        await client.read_resource("memories://other")


@pytest.mark.parametrize("era", [HANDSHAKE, MODERN])
async def test_a_person_attaches_the_context_over_http(server, era):
    async with Assistant(server).session(era) as client:
        await check_attaching(client)


async def test_without_the_read_scope_it_is_not_offered_and_asks_for_that_scope(server):
    writer = Assistant(server, scopes=["memory:write"])
    async with writer.session() as client:
        assert (await client.list_prompts()).prompts == []
        assert (await client.list_resources()).resources == []
        assert (await client.list_resource_templates()).resource_templates == []
        with pytest.raises(Exception, match=r"scope|read"):
            await client.get_prompt("memory_context")


async def test_the_local_endpoint_offers_it_only_with_the_tool(program):
    home, token_file = program.home / "device", program.cwd / "grant.token"

    def assistant(tools):
        args = ["mcp", "serve", "--token-file", str(token_file), "--home", str(home)]
        command = str(program.commands / "memories")
        return Client(
            StdioServerParameters(command=command, args=args, env={"ALLOWED_TOOLS": tools})
        )

    with program._serving(["daemon", "--home", home], {}), connected(home) as owner:
        owner.init("the password of this device")
        token_file.touch(0o600)
        token_file.write_text(owner.issue_grant(NewGrant(scope="read_write")).token)
        async with assistant("memory_save,memory_context") as client:
            await check_attaching(client)
        async with assistant("memory_save,memory_recall") as client:
            assert (await client.list_prompts()).prompts == []
            with pytest.raises(MCPError, match="Unknown prompt"):
                await client.get_prompt("memory_context")
            with pytest.raises(MCPError, match="Unknown resource"):
                await client.read_resource("memories://context")
