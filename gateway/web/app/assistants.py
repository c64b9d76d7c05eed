"""Finds the assistant that a page is about, and the vault that it writes to."""

from center.access.caller import Caller
from center.errors import NotFound
from gateway.people import AGENTMEMORY
from gateway.web.app.context import Context
from oauth.connections import Connection, Connections
from oauth.errors import UnknownRecord


def oauth_connections(ctx: Context) -> Connections:
    if ctx.web.services is None:
        raise NotFound("No assistant connects to this server.")
    return ctx.web.services.oauth.connections


async def own_connection(ctx: Context) -> Connection:
    try:
        return await oauth_connections(ctx).owned(ctx.visitor.person.subject, ctx.id)
    except UnknownRecord as error:
        raise NotFound(str(error)) from error


async def caller_in(ctx: Context, target: str) -> Caller:
    if target == AGENTMEMORY.id:
        raise NotFound("AgentMemory keeps no record of who wrote what.")
    return Caller.of(await ctx.web.people.principal(ctx.visitor, target))


from dataclasses import dataclass


@dataclass
class Assistant:
    id: str
    name: str
    connections: list[Connection]


async def own_assistant(ctx: Context) -> Assistant:
    c = await own_connection(ctx)
    return Assistant(c.id, c.client_name, [c])
