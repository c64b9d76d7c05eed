"""The SDK's low-level server, answering for whichever caller and backend a request brings."""

import time
from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp import MCPError
from mcp.server import CacheHint, CallNext, HandlerResult, Server, ServerRequestContext
from mcp.server.context import ServerMiddleware
from mcp.server.stdio import stdio_server
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from center.access.rights import Right
from gateway.mcp import attachments
from gateway.mcp.scopes import scopes_for
from gateway.mcp.session import Session
from mcp_tools.agentmemory import AgentMemory
from mcp_tools.backend import Arguments, Description, ToolError
from mcp_tools.instructions import ADVISED_TOOLS, instructions

if TYPE_CHECKING:
    from gateway.monitoring.metrics import ToolOutcome

Context = ServerRequestContext[Session, Any]

HTTP_VERSIONS = (*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS)[::-1]
"""The protocol revisions that /mcp speaks, the newest first."""
_A_MINUTE = CacheHint(60_000)


@cache
def sdk_server() -> Server[Session]:
    """The one server for HTTP, where each request brings its session."""
    return _server(_add_instructions, _add_security_schemes, _add_handshake_versions)


async def serve_stdio(session: Session) -> None:
    """Serve MCP on standard input and output, until the client closes the input."""
    server = _server(_add_instructions)
    server.lifespan = lambda _: nullcontext(session)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _server(*middleware: ServerMiddleware[Session]) -> Server[Session]:
    server: Server[Session] = Server(
        "memories",
        title="Memories",
        version=version("memories-gateway"),
        cache_hints={
            "tools/list": _A_MINUTE,
            "prompts/list": _A_MINUTE,
            "resources/list": _A_MINUTE,
            "resources/templates/list": _A_MINUTE,
            "server/discover": _A_MINUTE,
        },
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_prompts=attachments.list_prompts,
        on_get_prompt=attachments.get_prompt,
        on_list_resources=attachments.list_resources,
        on_list_resource_templates=attachments.list_templates,
        on_read_resource=attachments.read_resource,
    )
    server.middleware = list(middleware)
    return server


async def _list_tools(
    ctx: Context, params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    attachments.check_one_page(params)
    session = ctx.lifespan_context
    try:
        described = await session.backend.describe()
    except ToolError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from error
    return types.ListToolsResult(tools=[_tool(t) for t in described if session.may_use(t.name)])


async def _call_tool(ctx: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    return await call_tool(ctx.lifespan_context, params.name, params.arguments)


async def call_tool(
    session: Session, name: str, arguments: Arguments | None
) -> types.CallToolResult:
    started = time.perf_counter()
    outcome: ToolOutcome = "failed"
    is_known = session.may_use(name)
    try:
        if not is_known:
            outcome = "error"
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {name[:128]}")
        result = await session.backend.call(session.caller, name, arguments or {})
        outcome = "error" if result.is_error else "ok"
        return result
    except ToolError as error:
        outcome = "error"
        return error.result()
    finally:
        if session.metrics:
            seconds = time.perf_counter() - started
            session.metrics.count_tool_call(name if is_known else None, outcome, seconds)


def _tool(described: Description) -> types.Tool:
    return types.Tool(
        name=described.name,
        title=described.name.replace("_", " ").capitalize(),
        description=described.description,
        input_schema=dict(described.input_schema),
        output_schema=dict(described.output_schema) if described.output_schema else None,
        annotations=types.ToolAnnotations(
            read_only_hint=described.reads_only,
            destructive_hint=described.destructive,
            idempotent_hint=described.reads_only,
            open_world_hint=described.reaches_out,
        ),
    )


async def _add_instructions(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Add instructions for the tools that this caller may use. The SDK's are the same for all."""
    result = await call_next(ctx)
    if isinstance(result, dict) and ctx.method in ("initialize", "server/discover"):
        usable = list(filter(ctx.lifespan_context.may_use, ADVISED_TOOLS))
        is_vault = not isinstance(ctx.lifespan_context.backend, AgentMemory)
        result["instructions"] = instructions(usable, is_vault=is_vault)
    return result


async def _add_handshake_versions(ctx: Context, call_next: CallNext) -> HandlerResult:
    """List the handshake revisions in `server/discover` too, since HTTP serves both kinds."""
    result = await call_next(ctx)
    if isinstance(result, dict) and ctx.method == "server/discover":
        result["supportedVersions"] = list(HTTP_VERSIONS)
    return result


async def _add_security_schemes(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Add each tool's OAuth scopes to `tools/list`: in `_meta`, and where ChatGPT reads them."""
    result = await call_next(ctx)
    if isinstance(result, dict) and ctx.method == "tools/list":
        for tool in result["tools"]:
            needs = ctx.lifespan_context.backend.needs(tool["name"]) or Right.NONE
            tool["securitySchemes"] = [{"type": "oauth2", "scopes": scopes_for(needs)}]
            tool["_meta"] = {"securitySchemes": tool["securitySchemes"]}
    return result
