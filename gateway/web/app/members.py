"""The pages that invite people, and change, rotate and remove members."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from center.access.messages import Member, MemberChange
from center.access.scopes import Role
from center.errors import CenterError, Conflict, NotFound
from center.loopback import LOOPBACK_HOSTS
from center.team.authority import givable_roles, manages_members, require_member_manager
from center.team.managing import Teammate
from center.team.messages import MAX_HOURS, IssuedInvitation, NewInvitation
from gateway.web.app.access_forms import fence_fields, known_projects, number, search, selected
from gateway.web.app.access_tabs import access_tab
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Routes
from gateway.web.join import join_url
from gateway.web.language import _, ngettext
from gateway.web.project_choice import ProjectChoice
from gateway.web.roles import ROLES
from gateway.web.submissions import final

pages = Routes()

_LIST = "/app/access/members"
_HOURS = (1, 24, MAX_HOURS)


@dataclass(frozen=True)
class _Terms:
    """How a member's form is filled in."""

    role: str = Role.READER
    projects: ProjectChoice = field(default_factory=ProjectChoice)
    name: str = ""
    hours: int | str = MAX_HOURS
    generation: int | None = None
    """The member's, when the form was opened."""

    @classmethod
    def of(cls, member: Member) -> "_Terms":
        return cls(member.role, ProjectChoice.of(member.fence), generation=member.generation)

    @classmethod
    async def sent(cls, ctx: Context) -> "_Terms":
        projects = await ProjectChoice.sent(ctx.request)
        role, name = await ctx.field("role"), await ctx.field("name")
        hours, generation = await number(ctx, "hours"), await number(ctx, "generation")
        return cls(role, projects, name, hours, generation if isinstance(generation, int) else None)


@pages.get(_LIST)
async def members(ctx: Context) -> Reply:
    center, by = ctx.center, ctx.principal
    team, manages = await center.team.find(by), await manages_members(center.store, by)
    invitations = (await center.invitations.find(by)).invitations if manages else []
    return access_tab(
        ctx,
        "members",
        found=search(ctx, team, _words),
        static_grants=[each for each in center.bearers.statics if each.vault == by.vault],
        pending=[each for each in invitations if each.status == "pending"],
        ended=[each for each in invitations if each.status != "pending"],
        manages=manages,
        givable=givable_roles(by),
        roles=ROLES,
    )


@pages.get("/app/access/invitations/new")
async def new_invitation(ctx: Context) -> Reply:
    return await _form(ctx, "invite", _Terms())


@pages.post("/app/access/invitations/new")
async def invite(ctx: Context) -> Reply:
    await require_member_manager(ctx.center.store, ctx.principal)
    terms = await _Terms.sent(ctx)
    try:
        role = Role.parse(terms.role)
        fields = {"id": terms.name, "role": role.value, "scope": role.cap.value}
        wanted = checked(
            NewInvitation, {**fields, "hours": terms.hours, **fence_fields(terms.projects)}
        )
        return _link(ctx, await ctx.center.invitations.create(ctx.principal, wanted))
    except CenterError as error:
        return await _form(ctx, "invite", terms, error)


@pages.post("/app/access/invitations/{id:str}/cancel")
async def cancel_invitation(ctx: Context) -> Reply:
    name = (await ctx.center.invitations.cancel(ctx.principal, ctx.id)).member.id
    return ctx.redirect(ctx.url(_LIST), _("The link for {name} no longer works.", name=name))


@pages.get("/app/access/members/{id:str}")
async def member(ctx: Context) -> Reply:
    teammate = await _teammate(ctx)
    return await _form(ctx, "member", _Terms.of(teammate.member), teammate=teammate)


@pages.post("/app/access/members/{id:str}")
async def change_member(ctx: Context) -> Reply:
    teammate, terms = await _teammate(ctx), await _Terms.sent(ctx)
    old = teammate.member
    try:
        role, fence = Role.parse(terms.role), fence_fields(terms.projects)
        # The same role keeps its scope, which the operator may have made narrower.
        rights = {"role": role.value, "scope": (old.scope if role == old.role else role.cap).value}
        wanted = checked(MemberChange, {**rights, **fence})
        if (role, wanted.fence_after(old.fence)) == (old.role, old.fence):
            return ctx.redirect(ctx.url(_LIST), _("Nothing was changed."))
        await ctx.center.team.set(ctx.principal, old.id, wanted, terms.generation)
    except Conflict as error:  # Or a stale form would lift a limit that it never showed.
        return await _form(ctx, "member", _Terms.of(old), error, teammate=teammate)
    except CenterError as error:
        return await _form(ctx, "member", terms, error, teammate=teammate)
    said = _("Saved. It applies to {name} and their assistants at once.", name=old.id)
    return ctx.redirect(ctx.url(_LIST), said)


@pages.post("/app/access/members/{id:str}/link")
async def rotate_to_link(ctx: Context) -> Reply:
    return _link(ctx, await ctx.center.team.rotate_to_link(ctx.principal, ctx.id))


@pages.post("/app/access/members/{id:str}/token")
async def rotate_token(ctx: Context) -> Reply:
    rotated = await ctx.center.team.rotate_token(ctx.principal, ctx.id)
    return final(ctx.page("access/token", member=rotated, token=rotated.token))


@pages.post("/app/access/removals")
async def remove(ctx: Context) -> Reply:
    await require_member_manager(ctx.center.store, ctx.principal)
    ids = set(await selected(ctx))
    await ctx.center.team.remove(ctx.principal, *sorted(ids))
    said = ngettext(
        "Removed {count} member. What they wrote stays.",
        "Removed {count} members. What they wrote stays.",
        len(ids),
    )
    return ctx.redirect(ctx.url(_LIST, q=ctx.query("q")), said)


async def _teammate(ctx: Context) -> Teammate:
    await require_member_manager(ctx.center.store, ctx.principal)
    for each in await ctx.center.team.find(ctx.principal):
        if each.member.id == ctx.id and each.is_managed:
            return each
    raise NotFound("You manage no member with that name.")


async def _form(
    ctx: Context, name: str, terms: _Terms, error: CenterError | None = None, **values: object
) -> Reply:
    await require_member_manager(ctx.center.store, ctx.principal)
    roles = {role: ROLES[role] for role in givable_roles(ctx.principal)}
    values |= {"terms": terms, "roles": roles, "known": await known_projects(ctx), "hours": _HOURS}
    if error:
        return ctx.refusal(f"access/{name}", error, **values)
    return ctx.page(f"access/{name}", **values)


def _link(ctx: Context, issued: IssuedInvitation) -> Reply:
    link = join_url(ctx.web.cookies, issued.code)
    is_local = urlsplit(link).hostname in LOOPBACK_HOSTS
    return final(ctx.page("access/link", invitation=issued, link=link, is_local=is_local))


def _words(teammate: Teammate) -> tuple[object, ...]:
    member = teammate.member
    return member.id, _(ROLES[member.role][0]), member.fence
