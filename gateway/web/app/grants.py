"""The pages that issue, find and revoke grants."""

from dataclasses import dataclass, field

from center.access.messages import Grant, NewGrant
from center.access.scopes import Scope
from center.errors import CenterError
from gateway.web.app import wording
from gateway.web.app.access_forms import (
    MINUTES,
    fence_fields,
    known_projects,
    number,
    search,
    selected,
)
from gateway.web.app.access_tabs import access_tab
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Routes
from gateway.web.language import ngettext
from gateway.web.project_choice import ProjectChoice
from gateway.web.submissions import final

pages = Routes()

_LIST = "/app/access/grants"


@dataclass(frozen=True)
class _Terms:
    """How the form is filled in."""

    scope: str = Scope.READ
    minutes: int | str = 15
    grantee: str = ""
    projects: ProjectChoice = field(default_factory=ProjectChoice)


@pages.get(_LIST)
async def grants(ctx: Context) -> Reply:
    def words(grant: Grant) -> tuple[object, ...]:
        people = ctx.who(grant.grantee), ctx.who(grant.issued_by)
        return grant.id, *people, wording.scope(grant.scope), grant.fence

    active = (await ctx.center.grants.find(ctx.principal)).grants
    return access_tab(ctx, "grants", found=search(ctx, reversed(active), words))


@pages.get("/app/access/grants/new")
async def new_grant(ctx: Context) -> Reply:
    return ctx.page("access/grant", terms=_Terms(), **await _choices(ctx))


@pages.post("/app/access/grants/new")
async def issue(ctx: Context) -> Reply:
    scope, minutes = await ctx.field("scope"), await number(ctx, "minutes")
    terms = _Terms(
        scope, minutes, await ctx.field("grantee"), await ProjectChoice.sent(ctx.request)
    )
    try:
        fields = {"scope": scope, "minutes": minutes, "grantee": terms.grantee or None}
        wanted = checked(NewGrant, {**fields, **fence_fields(terms.projects)})
        grant = await ctx.center.grants.issue(ctx.principal, wanted)
    except CenterError as error:
        return ctx.refusal("access/grant", error, terms=terms, **await _choices(ctx))
    return final(ctx.page("access/token", grant=grant, token=grant.token))


@pages.post("/app/access/grants/{id:str}/revoke")
async def revoke(ctx: Context) -> Reply:
    return _revoked(ctx, (await ctx.center.grants.revoke(ctx.principal, ctx.id)).revoked)


@pages.post("/app/access/revocations")
async def revoke_selected(ctx: Context) -> Reply:
    ended = await ctx.center.grants.revoke_each(ctx.principal, await selected(ctx))
    return _revoked(ctx, ended.revoked)


def _revoked(ctx: Context, ended: list[str]) -> Reply:
    said = ngettext("Revoked {count} grant.", "Revoked {count} grants.", len(ended))
    return ctx.redirect(ctx.url(_LIST, q=ctx.query("q")), said)


async def _choices(ctx: Context) -> dict[str, object]:
    by = ctx.principal
    by.require_delegator()
    team = [each.member for each in await ctx.center.team.find(by)] if by.manages_vault else []
    return {
        "scopes": [scope for scope in Scope if by.scope.covers(scope)],
        "minutes": MINUTES,
        "grantees": [m.id for m in team if m.id != by.subject and m.role.rank <= by.role.rank],
        "known": await known_projects(ctx),
    }
