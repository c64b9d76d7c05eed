"""The projects: their aliases, renaming and merging, and taking that back."""

from center.errors import CenterError
from center.messages import message_key
from center.projects.names import close_to, close_to_new, name_in
from center.projects.operations import (
    ProjectAlias,
    ProjectList,
    ProjectMerge,
    ProjectRename,
    ProjectTakeBack,
    ProjectUnalias,
)
from center.search.operations import Facets
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Section, reads
from gateway.web.language import _, ngettext

section = Section(message_key("Projects"), "/app/projects", "projects", reads)


@section.get("/app/projects")
async def browse(ctx: Context) -> Reply:
    return await _page(ctx)


@section.post("/app/projects/rename")
async def rename(ctx: Context) -> Reply:
    try:
        done = await ctx.run(checked(ProjectRename, await _typed(ctx, "to")))
    except CenterError as error:
        return await _page(ctx, error)
    return _to_list(ctx, _("Renamed {old} to {new}.", old=done.project, new=done.to))


@section.post("/app/projects/merge")
async def merge(ctx: Context) -> Reply:
    try:
        done = await ctx.run(checked(ProjectMerge, await _typed(ctx, "into")))
    except CenterError as error:
        return await _page(ctx, error)
    return _to_list(ctx, _("Merged {old} into {new}.", old=done.project, new=done.to))


@section.post("/app/projects/alias")
async def add_alias(ctx: Context) -> Reply:
    try:
        alias = await ctx.run(checked(ProjectAlias, await _typed(ctx, "alias")))
    except CenterError as error:
        return await _page(ctx, error)
    return _to_project(
        ctx, _("{alias} now means {project}.", alias=alias.name, project=alias.project)
    )


@section.post("/app/projects/unalias")
async def remove_alias(ctx: Context) -> Reply:
    alias = await ctx.run(checked(ProjectUnalias, {"alias": await ctx.field("alias")}))
    return _to_project(
        ctx, _("{alias} no longer means {project}.", alias=alias.name, project=alias.project)
    )


@section.post("/app/projects/take-back")
async def take_back(ctx: Context) -> Reply:
    try:
        done = await ctx.run(checked(ProjectTakeBack, {"change": await ctx.field("change")}))
    except CenterError as error:
        return await _page(ctx, error)
    returned = ngettext(
        "Returned {count} item to {project}.",
        "Returned {count} items to {project}.",
        done.count,
        project=done.project,
    )
    return _to_list(ctx, returned)


async def saved_notice(ctx: Context, project: str) -> str:
    """Confirm a save, and say if it started a project that is close to another."""
    counts = (await ctx.run(Facets(1000))).projects if project and ctx.may("read") else {}
    if close := close_to_new(name_in(project), counts):
        return _(
            "Saved. This starts a project close to {project}. You can merge them in Projects.",
            project=close[0],
        )
    return _("Saved.")


async def _typed(ctx: Context, field: str) -> dict[str, str]:
    return {"project": ctx.query("project"), field: await ctx.field(field)}


def _to_list(ctx: Context, flash: str) -> Reply:
    return ctx.redirect(ctx.url(section.path), flash)


def _to_project(ctx: Context, flash: str) -> Reply:
    return ctx.redirect(ctx.url(section.path, project=ctx.query("project")), flash)


async def _page(ctx: Context, error: CenterError | None = None) -> Reply:
    """The list, or the project that the address names, with what was typed if it was refused."""
    listing = await ctx.run(ProjectList(with_private=True))
    chosen = next((p for p in listing.projects if p.name == ctx.query("project")), None)
    values = {
        "listing": listing,
        "chosen": chosen,
        "close": close_to(chosen.name, [p.name for p in listing.projects]) if chosen else [],
        "typed": {name: await ctx.field(name) for name in ("to", "alias", "into")} if error else {},
    }
    if error:
        return ctx.refusal("projects", error, **values)
    return ctx.page("projects", error="", **values)
