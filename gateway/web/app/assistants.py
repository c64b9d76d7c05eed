"""Finds the assistant that a page is about, and the vault that it writes to."""

from dataclasses import replace
from typing import TYPE_CHECKING

from center.access.caller import Caller
from center.errors import NotFound
from gateway.identity.people import AGENTMEMORY, MEMBER_SUBJECT
from gateway.web.app.context import Context
from oauth.assistants import Assistant, Assistants, with_connection
from oauth.connections import Connection
from oauth.errors import UnknownRecord

if TYPE_CHECKING:
    from gateway.wiring.oauth_state import OAuthState


def _oauth(ctx: Context) -> "OAuthState":
    if ctx.web.services is None:
        raise NotFound("No assistant connects to this server.")
    return ctx.web.services.oauth


def oauth_assistants(ctx: Context) -> Assistants:
    return _oauth(ctx).assistants


async def own_assistants(ctx: Context) -> list[Assistant]:
    """An account's include those from before a reset, so that it can undo an intruder's."""
    oauth, subject, member = _oauth(ctx), ctx.visitor.person.subject, ctx.visitor.member
    if not (member and ctx.visitor.is_account):
        return await oauth.assistants.of(subject)
    subjects = await oauth.connections.subjects_from(f"{MEMBER_SUBJECT}{member.subject}:")
    now = int(ctx.web.clock())

    def as_it_stands(connection: Connection) -> Connection:
        """An earlier tenure's have stopped working, even before a sweep marks them."""
        has_lapsed = connection.subject != subject and connection.is_live(now)
        return replace(connection, revoked_at=now) if has_lapsed else connection

    return [
        replace(assistant, connections=list(map(as_it_stands, assistant.connections)))
        for assistant in await oauth.assistants.of(*subjects)
    ]


async def own_assistant(ctx: Context) -> Assistant:
    """The one that has the connection in the path. Another person's is unknown."""
    try:
        return with_connection(await own_assistants(ctx), ctx.id)
    except UnknownRecord as error:
        raise NotFound("You have no such connection.") from error


async def caller_in(ctx: Context, target: str) -> Caller:
    if target == AGENTMEMORY.id:
        raise NotFound("AgentMemory keeps no record of who wrote what.")
    return Caller.of(await ctx.web.people.principal(ctx.visitor, target))
