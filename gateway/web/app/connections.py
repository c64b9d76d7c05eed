"""A person's assistants: what each may do and has done, and how to take either back."""

from contextlib import suppress

from center.errors import Forbidden, Invalid, NotFound, Unavailable
from center.history.activity import Activity, Writes
from gateway.people import AGENTMEMORY
from gateway.web.app.assistants import caller_in, oauth_connections, own_connection
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section
from gateway.web.app.undo import pages as undo_pages
from gateway.web.consent import PERMISSIONS
from oauth.errors import BadChoice, UnknownRecord

section = Section(
    "Connections", "/app/connections", "connections", lambda ctx: ctx.web.services is not None
)
section.routes.extend(undo_pages.routes)

_CHART_DAYS = 14


@section.get("/app/connections")
async def browse(ctx: Context) -> Reply:
    theirs, now = (
        await oauth_connections(ctx).established(ctx.visitor.person.subject),
        ctx.web.clock(),
    )
    return ctx.page(
        "connections",
        live=[connection for connection in theirs if connection.is_live(now)],
        ended=[connection for connection in theirs if not connection.is_live(now)],
        activity=await _activity(ctx, {connection.target for connection in theirs}),
        chart_days=_CHART_DAYS,
        permissions=PERMISSIONS,
        agentmemory=AGENTMEMORY.id,
    )


@section.post("/app/connections/{id:str}/narrow")
async def narrow(ctx: Context) -> Reply:
    connection = await own_connection(ctx)
    try:
        await oauth_connections(ctx).narrow(connection.id, await ctx.fields("scope"))
    except (BadChoice, UnknownRecord) as error:
        raise Invalid(str(error)) from error
    return ctx.redirect(ctx.url(section.path), "Saved. It applies from the assistant's next call.")


@section.post("/app/connections/{id:str}/revoke")
async def revoke(ctx: Context) -> Reply:
    connection = await own_connection(ctx)
    with suppress(UnknownRecord):  # It was revoked already.
        await oauth_connections(ctx).revoke(connection.id)
    return ctx.redirect(ctx.url(section.path), "Revoked. The assistant's next call will fail.")


async def _activity(ctx: Context, targets: set[str]) -> dict[str, Writes]:
    """A vault that is locked or out of reach has no chart. Revoking must work all the same."""
    found = {}
    for target in targets:
        with suppress(Forbidden, NotFound, Unavailable):
            caller = await caller_in(ctx, target)
            found[target] = await ctx.center.dispatcher.run(caller, Activity(_CHART_DAYS))
    return found
