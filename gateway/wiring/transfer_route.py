"""/mcp/transfer: `import` and `export` for an OAuth connection that was allowed them.

It lies under /mcp, the resource that access tokens are issued for. /v1 takes none of them.
"""

from dataclasses import replace
from typing import Any

from litestar import Router
from litestar.datastructures import CacheControlHeader

from center import wire
from center.access.caller import Caller
from center.access.rights import Right
from center.api.calls import Call, Routes, bearer_of, post
from center.api.failures import respond_to_failure
from center.api.rpc import MAX_BODY_BYTES, Envelope, read_operation
from center.errors import Forbidden, Unauthenticated
from gateway.identity.people import AGENTMEMORY
from gateway.services import Services
from mcp_tools.backend import Backend
from oauth import scopes

# Each does in bulk what these tools do, so an allowlist that withholds them withholds it.
_TOOLS_OF = {"import": ("memory_save", "memory_update"), "export": ("memory_list", "memory_get")}


def transfer_routes(services: Services) -> Routes:
    center, tools = services.center, services.vault_tools

    @post("/mcp/transfer", request_max_body_size=MAX_BODY_BYTES)
    async def transfer(request: Call) -> Any:
        caller = await _caller(services, bearer_of(request))
        if not (center and tools) or caller.vault == AGENTMEMORY.id:
            raise Forbidden("Import and export need a vault, and this connects to AgentMemory.")
        body = await request.body()
        envelope = wire.decode(body, Envelope)
        _check_allowed(envelope, tools)
        return await center.dispatcher.run(caller, read_operation(body, envelope, caller.rights))

    router = Router(
        "/",
        route_handlers=[transfer],
        request_class=Call,
        cache_control=CacheControlHeader(no_store=True),
        exception_handlers={Exception: respond_to_failure},
    )
    return [router]


async def _caller(services: Services, token: str) -> Caller:
    access = await services.access_tokens.authenticate(token)
    caller = await services.targets.caller(access.connection, access.scopes) if access else None
    if access is None or caller is None:
        raise Unauthenticated("The token is invalid, expired or revoked.")
    if scopes.TRANSFER not in access.scopes:
        raise Forbidden(
            "This connection may not import or export. Log in again, and tick “Import and export”."
        )
    return replace(caller, rights=caller.rights & ~Right.SECRETS)


def _check_allowed(envelope: Envelope, tools: Backend) -> None:
    if envelope.op not in _TOOLS_OF or envelope.vault:
        raise Forbidden("This route runs only `import` and `export`, on the connection's vault.")
    ways = (_TOOLS_OF[envelope.op], (f"vault_{envelope.op}",))
    if not any(all(tools.needs(name) is not None for name in way) for way in ways):
        raise Forbidden(
            "A connection's `{operation}` needs {tools} in the server's ALLOWED_TOOLS.",
            operation=envelope.op,
            tools=" and ".join(ways[0]),
        )
