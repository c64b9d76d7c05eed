"""The section Access, and its requests. The Center checks each call: this picks what to show."""

from dataclasses import dataclass, field

from center.access.messages import NewRequest, Request
from center.access.scopes import Scope
from center.errors import CenterError, Forbidden
from center.messages import message_key
from gateway.web.app import wording
from gateway.web.app.access_forms import MINUTES, fence_fields, known_projects, number, search
from gateway.web.app.access_tabs import access_tab
from gateway.web.app.audit import pages as audit_pages
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.devices import pages as device_pages
from gateway.web.app.grants import pages as grant_pages
from gateway.web.app.members import pages as member_pages
from gateway.web.app.section import Section
from gateway.web.language import _
from gateway.web.project_choice import ProjectChoice

section = Section(
    message_key("Access"),
    "/app/access",
    "access",
    lambda ctx: ctx.standing is not None,
    ignores_lent_grant=True,
    routes=[*member_pages.routes, *grant_pages.routes, *device_pages.routes, *audit_pages.routes],
)

_STATUSES = {
    "pending": message_key("pending"),
    "approved": message_key("approved"),
    "rejected": message_key("rejected"),
    "cancelled": message_key("cancelled"),
    "expired": message_key("expired"),
    "claimed": message_key("taken up"),
}


@dataclass(frozen=True)
class _Terms:
    """How the form is filled in."""

    scope: str = ""
    minutes: int | str = 15
    reason: str = ""
    projects: ProjectChoice = field(default_factory=ProjectChoice)


@section.get("/app/access")
async def requests(ctx: Context) -> Reply:
    def words(request: Request) -> tuple[object, ...]:
        terms = wording.scope(request.scope), request.fence
        return ctx.who(request.requester), request.reason, _status(request), *terms

    found = (await ctx.center.requests.find(ctx.principal)).requests
    waiting_first = sorted(found, key=lambda request: request.status != "pending")
    return access_tab(
        ctx,
        "requests",
        found=search(ctx, waiting_first, words),
        status_of=_status,
        may_ask=bool(_wider_scopes(ctx)),
    )


@section.get("/app/access/requests/new")
async def new_request(ctx: Context) -> Reply:
    return ctx.page("access/request", terms=_Terms(), **await _choices(ctx))


@section.post("/app/access/requests/new")
async def ask(ctx: Context) -> Reply:
    choices = await _choices(ctx)
    scope, minutes = await ctx.field("scope"), await number(ctx, "minutes")
    terms = _Terms(scope, minutes, await ctx.field("reason"), await ProjectChoice.sent(ctx.request))
    try:
        fields = {"scope": scope, "minutes": minutes, "reason": terms.reason.strip()}
        wanted = checked(NewRequest, {**fields, **fence_fields(terms.projects)})
        await ctx.center.requests.create(ctx.principal, wanted)
    except CenterError as error:
        return ctx.refusal("access/request", error, terms=terms, **choices)
    said = _("Asked. Once it is approved, you can start it here.")
    return ctx.redirect(ctx.url(section.path), said)


@section.post("/app/access/requests/{id:str}/approve")
async def approve(ctx: Context) -> Reply:
    request = await ctx.center.requests.approve(ctx.principal, ctx.id)
    said = _("Approved. {name} can now start it.", name=ctx.who(request.requester))
    return ctx.redirect(ctx.url(section.path), said)


@section.post("/app/access/requests/{id:str}/reject")
async def reject(ctx: Context) -> Reply:
    await ctx.center.requests.reject(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), _("Rejected."))


@section.post("/app/access/requests/{id:str}/retract")
async def retract(ctx: Context) -> Reply:
    await ctx.center.requests.retract(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), _("Rejected."))


@section.post("/app/access/requests/{id:str}/cancel")
async def cancel(ctx: Context) -> Reply:
    await ctx.center.requests.cancel(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), _("Cancelled."))


@section.post("/app/access/requests/{id:str}/decline")
async def decline(ctx: Context) -> Reply:
    await ctx.center.requests.decline(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), _("Cancelled."))


@section.post("/app/access/requests/{id:str}/start")
async def start(ctx: Context) -> Reply:
    await ctx.center.page_grants.start(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url("/app/"))


@section.post("/app/access/give-up")
async def give_up(ctx: Context) -> Reply:
    await ctx.center.page_grants.give_up(ctx.principal)
    return ctx.redirect(ctx.url(section.path), _("You have your usual access again."))


def _status(request: Request) -> str:
    return _(_STATUSES["claimed" if request.claimed else request.status])


def _wider_scopes(ctx: Context) -> list[Scope]:
    """List what is worth asking for: it takes the place of their own, so it must include it."""
    own = ctx.principal.scope
    return [scope for scope in Scope if scope != own and scope.covers(own)]


async def _choices(ctx: Context) -> dict[str, object]:
    if not (scopes := _wider_scopes(ctx)):
        raise Forbidden("You have every right already.")
    return {"scopes": scopes, "minutes": MINUTES, "known": await known_projects(ctx)}
