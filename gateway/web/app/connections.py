"""A person's assistants: what each may do and has done, and how to take either back."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from center.errors import Forbidden, Invalid, NotFound, Unavailable
from center.history.activity import Activity, Writes
from center.messages import message_key
from gateway.identity.fences import fence_in, widest
from gateway.identity.people import AGENTMEMORY
from gateway.web.app import wording
from gateway.web.app.assistants import caller_in, oauth_assistants, own_assistant, own_assistants
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section
from gateway.web.app.undo import pages as undo_pages
from gateway.web.consent import PERMISSIONS, scopes_by_target
from gateway.web.language import _
from gateway.web.project_choice import ProjectChoice, commonest_projects
from oauth.assistants import Assistant
from oauth.errors import BadChoice, UnknownRecord

section = Section(
    message_key("Connections"),
    "/app/connections",
    "connections",
    lambda ctx: ctx.web.services is not None,
    works_while_locked=True,
    ignores_lent_grant=True,
)
section.routes.extend(undo_pages.routes)

_CHART_DAYS = 14


@dataclass(frozen=True)
class _Chart:
    since: int
    days: list[int]
    """The writes on each day, in all the assistant's vaults."""


@section.get("/app/connections")
async def browse(ctx: Context) -> Reply:
    theirs, now = await own_assistants(ctx), ctx.web.clock()
    targets = {connection.target for assistant in theirs for connection in assistant.connections}
    activity = await _activity(ctx, targets)
    return ctx.page(
        "connections",
        live=[assistant for assistant in theirs if assistant.live(now)],
        ended=[assistant for assistant in theirs if not assistant.live(now)],
        now=now,
        charts={assistant.id: _chart(assistant, activity) for assistant in theirs},
        scopes_by_target=scopes_by_target,
        widest=widest,
        utc_day=_utc_day,
        permissions=PERMISSIONS,
        agentmemory=AGENTMEMORY.id,
    )


@section.post("/app/connections/{id:str}/narrow")
async def narrow(ctx: Context) -> Reply:
    assistant = await own_assistant(ctx)
    try:
        await oauth_assistants(ctx).narrow(assistant, await ctx.fields("scope"))
    except (BadChoice, UnknownRecord) as error:
        raise Invalid("{reason}", reason=error) from error
    return ctx.redirect(
        ctx.url(section.path), _("Saved. It applies from the assistant's next call.")
    )


@section.get("/app/connections/{id:str}/projects")
async def choose_projects(ctx: Context) -> Reply:
    assistant = await own_assistant(ctx)
    live = assistant.live(ctx.web.clock())
    if not live:
        raise NotFound("This assistant has no live connection.")
    held = widest(live)
    known = await commonest_projects(ctx.center, await caller_in(ctx, live[0].target))
    choice = ProjectChoice.of(held)
    return ctx.page("projects_of", assistant=assistant, held=held, known=known, choice=choice)


@section.post("/app/connections/{id:str}/projects")
async def limit_to_projects(ctx: Context) -> Reply:
    assistant = await own_assistant(ctx)
    try:
        if (fence := (await ProjectChoice.sent(ctx.request)).fence()) is None:
            raise Invalid("Choose the projects that it keeps.")
        await fence_in(oauth_assistants(ctx), assistant, fence)
    except (BadChoice, UnknownRecord) as error:
        raise Invalid("{reason}", reason=error) from error
    return ctx.redirect(
        ctx.url(section.path), _("Saved. It applies from the assistant's next call.")
    )


@section.post("/app/connections/{id:str}/revoke")
async def revoke(ctx: Context) -> Reply:
    assistant = await own_assistant(ctx)
    with suppress(UnknownRecord):  # It was revoked already.
        await oauth_assistants(ctx).revoke(assistant)
    return ctx.redirect(ctx.url(section.path), _("Revoked. The assistant's next call will fail."))


def _utc_day(time: int) -> str:
    """Writes are counted by the days of UTC, whatever the browser's zone."""
    return wording.about(datetime.fromtimestamp(time, UTC).date().isoformat())


def _chart(assistant: Assistant, activity: Mapping[str, Writes]) -> _Chart | None:
    charted = [each for each in assistant.connections if each.target in activity]
    if not charted:
        return None
    idle = [0] * _CHART_DAYS
    counts = [activity[each.target].connections.get(each.id, idle) for each in charted]
    return _Chart(activity[charted[0].target].since, list(map(sum, zip(*counts, strict=True))))


async def _activity(ctx: Context, targets: set[str]) -> dict[str, Writes]:
    """A vault that is locked or out of reach has no chart. Revoking must work all the same."""
    found = {}
    for target in targets:
        with suppress(Forbidden, NotFound, Unavailable):
            caller = await caller_in(ctx, target)
            found[target] = await ctx.center.dispatcher.run(caller, Activity(_CHART_DAYS))
    return found
