"""A person's assistants: what each may do and has done, and how to take either back."""

from contextlib import suppress
from datetime import UTC, datetime

from center.access.caller import Caller
from center.errors import Forbidden, Invalid, NotFound, Unavailable
from center.history.activity import DAY, Activity, Writes
from center.history.restoring import Undo
from center.history.reversal import Undone
from gateway.people import AGENTMEMORY
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Section
from gateway.web.consent import PERMISSIONS
from oauth.connections import Connection, Connections
from oauth.errors import BadChoice, UnknownRecord

section = Section(
    "Connections", "/app/connections", "connections", lambda ctx: ctx.web.services is not None
)

_CHART_DAYS = 14
_SPANS = {"hour": 3600, "day": DAY, "week": 7 * DAY, "all": None}


@section.get("/app/connections")
async def browse(ctx: Context) -> Reply:
    theirs, now = await _connections(ctx).established(ctx.visitor.person.subject), ctx.web.clock()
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
    connection = await _own_connection(ctx)
    try:
        await _connections(ctx).narrow(connection.id, await ctx.fields("scope"))
    except (BadChoice, UnknownRecord) as error:
        raise Invalid(str(error)) from error
    return ctx.redirect(ctx.url(section.path), "Saved. It applies from the assistant's next call.")


@section.post("/app/connections/{id:str}/revoke")
async def revoke(ctx: Context) -> Reply:
    connection = await _own_connection(ctx)
    with suppress(UnknownRecord):  # It was revoked already.
        await _connections(ctx).revoke(connection.id)
    return ctx.redirect(ctx.url(section.path), "Revoked. The assistant's next call will fail.")


@section.get("/app/connections/{id:str}/undo")
async def preview_undo(ctx: Context) -> Reply:
    connection, chosen = await _own_connection(ctx), ctx.query("since") or "day"
    since = _since(chosen, connection, ctx.web.clock())
    report = await _undo(ctx, connection, since, dry_run=True)
    return ctx.page("undo", connection=connection, chosen=chosen, since=since, report=report)


@section.post("/app/connections/{id:str}/undo")
async def undo(ctx: Context) -> Reply:
    """The form holds the moment that was previewed, so "the last hour" does not move on."""
    connection = await _own_connection(ctx)
    since = _since(await ctx.field("since"), connection, ctx.web.clock())
    report = await _undo(ctx, connection, since, dry_run=False)
    left = f" Left {len(report.conflicts):,} alone." if report.conflicts else ""
    reverted = wording.count(len(report.reverted), "item")
    return ctx.redirect(ctx.url(section.path), f"Reverted {reverted}.{left}")


def _connections(ctx: Context) -> Connections:
    if ctx.web.services is None:
        raise NotFound("No assistant connects to this server.")
    return ctx.web.services.oauth.connections


async def _own_connection(ctx: Context) -> Connection:
    try:
        return await _connections(ctx).owned(ctx.visitor.person.subject, ctx.id)
    except UnknownRecord as error:
        raise NotFound(str(error)) from error


async def _caller_in(ctx: Context, target: str) -> Caller:
    if target == AGENTMEMORY.id:
        raise NotFound("AgentMemory keeps no record of who wrote what.")
    return Caller.of(await ctx.web.people.principal(ctx.visitor, target))


async def _activity(ctx: Context, targets: set[str]) -> dict[str, Writes]:
    """A vault that is locked or out of reach has no chart. Revoking must work all the same."""
    found = {}
    for target in targets:
        with suppress(Forbidden, NotFound, Unavailable):
            caller = await _caller_in(ctx, target)
            found[target] = await ctx.center.dispatcher.run(caller, Activity(_CHART_DAYS))
    return found


async def _undo(ctx: Context, connection: Connection, since: int, *, dry_run: bool) -> Undone:
    caller = await _caller_in(ctx, connection.target)
    wanted = checked(Undo, {"since": since, "connection": connection.id, "dry_run": dry_run})
    return await ctx.center.dispatcher.run(caller, wanted)


def _since(chosen: str, connection: Connection, now: float) -> int:
    if chosen in _SPANS:
        span = _SPANS[chosen]
        return int(now - span) if span else connection.created_at
    try:
        moment = datetime.fromisoformat(chosen)
    except ValueError:
        raise Invalid("Give the time as YYYY-MM-DD HH:MM, in UTC.") from None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if seconds > now:
        raise Invalid("That time is still to come. Times here are in UTC.")
    return max(0, int(seconds))
