"""Who else reaches the vault. The Center checks each call, so this only picks what to show."""

from gateway.web.app import audit, devices, wording
from gateway.web.app.access_tabs import access_tab
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section

section = Section(
    "Access",
    "/app/access",
    "access",
    lambda ctx: ctx.standing is not None,
    routes=[*devices.pages.routes, *audit.pages.routes],
)


@section.get("/app/access")
async def requests(ctx: Context) -> Reply:
    found = (await ctx.center.requests.find(ctx.principal)).requests
    waiting_first = sorted(found, key=lambda request: request.status != "pending")
    return access_tab(ctx, "requests", requests=waiting_first)


@section.post("/app/access/requests/{id:str}/approve")
async def approve(ctx: Context) -> Reply:
    request = await ctx.center.requests.approve(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), f"Approved. {request.requester} can now claim it.")


@section.post("/app/access/requests/{id:str}/reject")
async def reject(ctx: Context) -> Reply:
    await ctx.center.requests.reject(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), "Rejected.")


@section.post("/app/access/requests/{id:str}/cancel")
async def cancel(ctx: Context) -> Reply:
    await ctx.center.requests.cancel(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), "Cancelled.")


@section.get("/app/access/members")
async def members(ctx: Context) -> Reply:
    access = await ctx.center.overview.access(ctx.principal, ctx.principal.content_vault().id)
    return access_tab(ctx, "members", members=access.members, static_grants=access.static_grants)


@section.get("/app/access/grants")
async def grants(ctx: Context) -> Reply:
    return access_tab(ctx, "grants", grants=(await ctx.center.grants.find(ctx.principal)).grants)


@section.post("/app/access/grants/{id:str}/revoke")
async def revoke(ctx: Context) -> Reply:
    ended = (await ctx.center.grants.revoke(ctx.principal, ctx.id)).revoked
    said = f"Revoked {wording.count(len(ended), 'grant')}."
    return ctx.redirect(ctx.url("/app/access/grants"), said)
