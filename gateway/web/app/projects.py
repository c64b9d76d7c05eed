"""The projects: their aliases, renaming and merging, and taking that back."""

from center.errors import CenterError
from center.projects.names import close_to
from center.projects.operations import (
    ProjectAlias,
    ProjectList,
    ProjectMerge,
    ProjectRename,
    ProjectTakeBack,
    ProjectUnalias,
)
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Section, reads

section = Section("Projects", "/app/projects", "projects", reads)


@section.get("/app/projects")
async def browse(ctx: Context) -> Reply:
    return await _page(ctx)


@section.post("/app/projects/rename")
async def rename(ctx: Context) -> Reply:
    try:
        done = await ctx.run(checked(ProjectRename, await _typed(ctx, "to")))
    except CenterError as error:
        return await _page(ctx, error)
    return ctx.redirect(ctx.url(section.path), f"Renamed {done.project} to {done.to}.")


@section.post("/app/projects/merge")
async def merge(ctx: Context) -> Reply:
    try:
        done = await ctx.run(checked(ProjectMerge, await _typed(ctx, "into")))
    except CenterError as error:
        return await _page(ctx, error)
    return ctx.redirect(ctx.url(section.path), f"Merged {done.project} into {done.to}.")


@section.post("/app/projects/alias")
async def add_alias(ctx: Context) -> Reply:
    try:
        alias = await ctx.run(checked(ProjectAlias, await _typed(ctx, "alias")))
    except CenterError as error:
        return await _page(ctx, error)
    return _to_project(ctx, f"{alias.name} now means {alias.project}.")


@section.post("/app/projects/unalias")
async def remove_alias(ctx: Context) -> Reply:
    alias = await ctx.run(checked(ProjectUnalias, {"alias": await ctx.field("alias")}))
    return _to_project(ctx, f"{alias.name} no longer means {alias.project}.")


@section.post("/app/projects/take-back")
async def take_back(ctx: Context) -> Reply:
    try:
        done = await ctx.run(checked(ProjectTakeBack, {"change": await ctx.field("change")}))
    except CenterError as error:
        return await _page(ctx, error)
    moved = wording.count(done.count, "item")
    return ctx.redirect(ctx.url(section.path), f"Returned {moved} to {done.project}.")


async def _typed(ctx: Context, field: str) -> dict[str, str]:
    return {"project": ctx.query("project"), field: await ctx.field(field)}


def _to_project(ctx: Context, flash: str) -> Reply:
    return ctx.redirect(ctx.url(section.path, project=ctx.query("project")), flash)


async def _page(ctx: Context, error: CenterError | None = None) -> Reply:
    """The list, or the project that the address names, with what was typed if it was refused."""
    listing = await ctx.run(ProjectList())
    chosen = next((p for p in listing.projects if p.name == ctx.query("project")), None)
    values = {
        "listing": listing,
        "chosen": chosen,
        "close": close_to(chosen.name, [p.name for p in listing.projects]) if chosen else [],
        "typed": {name: await ctx.field(name) for name in ("to", "alias")} if error else {},
    }
    if error:
        return ctx.refusal("projects", error, **values)
    return ctx.page("projects", error="", **values)
