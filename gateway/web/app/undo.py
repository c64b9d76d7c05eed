"""Taking back what an assistant wrote."""

from datetime import UTC, datetime

from center.errors import Invalid
from center.history.activity import DAY
from center.history.restoring import Undo
from center.history.reversal import Undone
from gateway.web.app import wording
from gateway.web.app.assistants import caller_in, own_connection
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Routes
from oauth.connections import Connection

routes = Routes()

_SPANS = {"hour": 3600, "day": DAY, "week": 7 * DAY, "all": None}


@routes.get("/app/connections/{id:str}/undo")
async def preview_undo(ctx: Context) -> Reply:
    connection, chosen = await own_connection(ctx), ctx.query("since") or "day"
    since = _since(chosen, connection, ctx.web.clock())
    report = await _undo(ctx, connection, since, dry_run=True)
    return ctx.page("undo", connection=connection, chosen=chosen, since=since, report=report)


@routes.post("/app/connections/{id:str}/undo")
async def undo(ctx: Context) -> Reply:
    """The form holds the moment that was previewed, so "the last hour" does not move on."""
    connection = await own_connection(ctx)
    since = _since(await ctx.field("since"), connection, ctx.web.clock())
    report = await _undo(ctx, connection, since, dry_run=False)
    left = f" Left {len(report.conflicts):,} alone." if report.conflicts else ""
    reverted = wording.count(len(report.reverted), "item")
    return ctx.redirect(ctx.url("/app/connections"), f"Reverted {reverted}.{left}")


async def _undo(ctx: Context, connection: Connection, since: int, *, dry_run: bool) -> Undone:
    caller = await caller_in(ctx, connection.target)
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
