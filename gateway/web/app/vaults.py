"""The owner's vaults: creating, renaming and deleting them."""

from collections.abc import Mapping

from center.errors import Conflict, Invalid
from center.messages import message_key
from center.store.vaults import DEFAULT, VaultName
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section
from gateway.web.language import _, translated

section = Section(
    message_key("Vaults"),
    "/app/vaults",
    "vaults",
    lambda ctx: ctx.visitor.is_owner and ctx.standing is not None,
)


@section.get("/app/vaults")
async def browse(ctx: Context) -> Reply:
    return ctx.page("vaults", **await _listed(ctx))


@section.post("/app/vaults")
async def create(ctx: Context) -> Reply:
    name = (await ctx.field("name")).strip()
    try:
        vault = await ctx.center.vaults.create(ctx.principal, name)
    except (Conflict, Invalid) as error:
        return ctx.refusal("vaults", error, typed=name, **await _listed(ctx))
    said = _("Created {name}. You are in it now.", name=vault.name)
    return ctx.redirect(ctx.url(section.path, vault=vault.name), said)


@section.get("/app/vaults/{id:str}")
async def manage(ctx: Context) -> Reply:
    return ctx.page("vault", **await _described(ctx))


@section.post("/app/vaults/{id:str}/rename")
async def rename(ctx: Context) -> Reply:
    name = (await ctx.field("name")).strip()
    try:
        vault = await ctx.center.vaults.rename(ctx.principal, ctx.id, name)
    except (Conflict, Invalid) as error:
        return ctx.refusal("vault", error, typed=name, **await _described(ctx))
    said = _("Renamed to {name}. Everyone keeps their access.", name=vault.name)
    return ctx.redirect(_list_url(ctx, vault.id, vault.name), said)


@section.post("/app/vaults/{id:str}/delete")
async def delete(ctx: Context) -> Reply:
    try:
        gone = await ctx.center.vaults.delete(ctx.principal, ctx.id, await ctx.field("confirm"))
    except (Conflict, Invalid) as error:
        return ctx.refusal("vault", error, **await _described(ctx))
    said = _("Deleted {name}.", name=gone.name)
    if gone.erasure_pending:
        said = _(
            "Deleted {name}. Its data may still be in the store's files. The server tries again "
            "every minute.",
            name=gone.name,
        )
    return ctx.redirect(_list_url(ctx, gone.id, None), said)


def _list_url(ctx: Context, changed: str, new_name: str | None) -> str:
    """The name in this request's address is no more, if its own vault is the one that changed."""
    is_here = ctx.principal.content_vault().id == changed
    return ctx.url(section.path, vault=new_name) if is_here else ctx.url(section.path)


async def _listed(ctx: Context) -> Mapping[str, object]:
    # Opening this page may be what created the default vault.
    vaults = sorted(await ctx.web.people.vaults(ctx.visitor), key=lambda it: it.name != DEFAULT)
    return {"vaults": [await ctx.center.vaults.summary(ctx.principal, it.id) for it in vaults]}


async def _described(ctx: Context) -> Mapping[str, object]:
    held, fixed, now = await ctx.center.vaults.summary(ctx.principal, ctx.id), "", ctx.web.clock()
    try:
        ctx.center.vaults.check_changeable(VaultName(held.id, held.name))
    except Conflict as error:
        fixed = translated(error)
    everyones = []
    if services := ctx.web.services:
        # Or a member's who has left would count until the next sweep.
        await services.targets.revoke_orphans(services.oauth.database, int(now))
        everyones = await services.oauth.assistants.everyones()
    assistants = sum(any(each.target == held.id for each in it.live(now)) for it in everyones)
    return {"held": held, "fixed": fixed, "assistants": assistants}
