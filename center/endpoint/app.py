"""The socket's routes. A request with no Authorization header is the local owner's."""

import asyncio
from pathlib import Path
from typing import Any

import msgspec
from litestar import Litestar, Router, get
from litestar.handlers import BaseRouteHandler
from litestar.params import FromPath, JSONBody
from litestar.utils import ensure_async_callable

from center import wire
from center.access.grants import GrantList, IssuedGrant, NewGrant, Revoked
from center.access.principal import Principal
from center.api import rpc
from center.api.calls import Call, Connection, Routes, bearer_guard, delete, post
from center.api.failures import respond_to_failure
from center.api.routes import MAX_BODY_BYTES
from center.client import CenterClient
from center.endpoint import messages
from center.endpoint.callers import authenticate_grant, caller_for, pointing_to_sudo
from center.endpoint.local import OWNER, LocalVault
from center.endpoint.messages import EndpointStatus
from center.endpoint.owner import Owner
from center.errors import Forbidden, Unauthenticated


def socket_app(owner: Owner, content: LocalVault | CenterClient) -> Litestar:
    async def authenticate(token: str) -> Principal:
        if isinstance(content, CenterClient):
            raise Forbidden(
                "This endpoint uses a SaaS Center, and forwards no MCP grant. Connect the "
                "assistant to {url} with a bearer of its own.",
                url=content.url,
            )
        return await authenticate_grant(content, token)

    check_bearer = bearer_guard(authenticate)

    async def identify(connection: Connection, handler: BaseRouteHandler) -> None:
        """Identify the caller. An empty or bad bearer is refused, never taken for the owner."""
        if "authorization" in connection.headers:
            await ensure_async_callable(check_bearer)(connection, handler)
        else:
            connection.scope["user"] = OWNER

    routes = _hosted(content) if isinstance(content, CenterClient) else _local(owner, content)
    owners = Router(
        "/", route_handlers=[*_managing(owner), *_granting(owner)], guards=[_owner_only]
    )
    return Litestar(
        [Router("/v1", route_handlers=[*routes, get_session, owners], guards=[identify])],
        request_class=Call,
        request_max_body_size=MAX_BODY_BYTES,
        exception_handlers={Exception: respond_to_failure},
        openapi_config=None,
        logging_config=None,
    )


async def _owner_only(connection: Connection, _: BaseRouteHandler) -> None:
    if connection.user is not OWNER:
        raise Forbidden("Only the local owner may do this, and never an MCP grant.")


def _local(owner: Owner, local: LocalVault) -> Routes:
    @post("/rpc", request_max_body_size=rpc.MAX_BODY_BYTES)
    async def run_operation(request: Call) -> Any:
        body = await request.body()
        envelope = wire.decode(body, rpc.Envelope)
        rpc.declared(envelope)
        await owner.require_vault(local)
        center = await local.use()
        caller = await caller_for(local, request.user, envelope.vault)
        with pointing_to_sudo(caller):
            operation = rpc.read_operation(body, envelope, caller.rights)
            return await center.dispatcher.run(caller, operation)

    return [run_operation]


def _hosted(center: CenterClient) -> Routes:
    @post("/rpc", request_max_body_size=rpc.MAX_BODY_BYTES)
    async def forward_operation(request: Call) -> Any:
        body = await request.body()
        # Whatever else was sent, such as a password, must not leave the device.
        rpc.declared(wire.decode(body, rpc.Envelope))
        try:
            return await asyncio.to_thread(
                lambda: center.call("POST", "/v1/rpc", msgspec.Raw, body=msgspec.Raw(body))
            )
        except Unauthenticated as error:
            raise Unauthenticated(
                "{url} refuses the daemon's bearer. {reason}", url=center.url, reason=error
            ) from None

    return [forward_operation]


@get("/session")
async def get_session(request: Call) -> messages.GrantSession:
    """Describe the caller's grant. It works while locked, and leaves the idle timer alone."""
    grant = request.user
    if grant is OWNER:
        raise Forbidden("Only an MCP grant has a session.")
    return messages.GrantSession(grant.subject, grant.content_vault().id, grant.scope)


def _managing(owner: Owner) -> Routes:
    @get("/status")
    async def get_status() -> EndpointStatus:
        return await owner.status()

    @post("/check")
    async def check(data: JSONBody[messages.Intent]) -> EndpointStatus:
        await owner.admit(data)
        return await owner.status()

    @post("/init")
    async def init(data: JSONBody[messages.WithPassword]) -> EndpointStatus:
        await owner.init(data.password)
        return await owner.status()

    @post("/restore")
    async def restore(data: JSONBody[messages.Restore]) -> EndpointStatus:
        await owner.restore(Path(data.backup), data.password)
        return await owner.status()

    @post("/unlock")
    async def unlock(data: JSONBody[messages.WithPassword]) -> EndpointStatus:
        await owner.unlock(data.password)
        return await owner.status()

    @post("/lock")
    async def lock() -> EndpointStatus:
        await owner.lock()
        return await owner.status()

    @post("/sudo")
    async def sudo(data: JSONBody[messages.WithPassword]) -> EndpointStatus:
        await owner.sudo(data.password)
        return await owner.status()

    @delete("/sudo")
    async def end_sudo() -> EndpointStatus:
        await owner.end_sudo()
        return await owner.status()

    @post("/rekey")
    async def rekey(data: JSONBody[messages.NewPassword]) -> EndpointStatus:
        await owner.rekey(data.password, data.new_password)
        return await owner.status()

    return [get_status, check, init, restore, unlock, lock, sudo, end_sudo, rekey]


def _granting(owner: Owner) -> Routes:
    @post("/tickets/bootstrap")
    async def enroll(data: JSONBody[messages.WithBoth]) -> EndpointStatus:
        await owner.enroll(data.ticket, data.password)
        return await owner.status()

    @post("/tickets/unlock")
    async def unlock_by_ticket(data: JSONBody[messages.WithBoth]) -> EndpointStatus:
        await owner.unlock(data.password, data.ticket)
        return await owner.status()

    @post("/tickets/mcp-grant")
    async def import_grant(data: JSONBody[messages.WithTicket]) -> IssuedGrant:
        return await owner.import_grant(data.ticket)

    @post("/grants")
    async def issue_grant(data: JSONBody[NewGrant]) -> IssuedGrant:
        return await owner.grant(data)

    @get("/grants")
    async def list_grants() -> GrantList:
        return await owner.grants()

    @delete("/grants/{id:str}")
    async def revoke_grant(id: FromPath[str]) -> Revoked:
        return await owner.revoke(id)

    return [enroll, unlock_by_ticket, import_grant, issue_grant, list_grants, revoke_grant]
