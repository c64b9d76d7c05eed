"""The devices that are paired with a vault."""

from gateway.web.app.access_tabs import access_tab
from gateway.web.app.context import Context, Reply
from gateway.web.app.secret_names import names_of
from gateway.web.app.section import Routes
from gateway.web.language import _

pages = Routes()


@pages.get("/app/access/devices")
async def devices(ctx: Context) -> Reply:
    access = await ctx.center.overview.access(ctx.principal, ctx.principal.content_vault().id)
    cards = access.needs_rotation
    names = await names_of(ctx, cards)
    return access_tab(ctx, "devices", devices=access.devices, needs_rotation=cards, names=names)


@pages.post("/app/access/devices/{id:str}/revoke")
async def revoke_device(ctx: Context) -> Reply:
    await ctx.center.devices.revoke(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url("/app/access/devices"), _("Revoked."))
