"""One asset's page, whatever its kind."""

import asyncio
import base64
from collections.abc import Sequence
from urllib.parse import quote

from litestar import Response

from center.access.caller import Caller
from center.cards import typed
from center.credentials.delivering import CredentialShow
from center.errors import Forbidden, NotFound
from center.history.reading import ReadRevision
from center.transfer.sources.document_reader import kind_of
from center.vault.assets import Asset, ReadMany
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.documents import text_of_file
from gateway.web.app.held_secrets import holder_of
from gateway.web.app.links import linked_from_text, neighbours
from gateway.web.app.note_body import note_body, picture_type
from gateway.web.app.seals import needing_rotation
from gateway.web.app.section import Routes
from gateway.web.app.whereabouts import list_title, list_url
from gateway.web.language import _

pages = Routes()

_MAX_HEADINGS = 30
_ANY_BYTES = "application/octet-stream"


async def current(ctx: Context) -> Asset:
    """The route's asset, without a file's bytes. It also marks its place in the navigation."""
    found = (await ctx.run(checked(ReadMany, {"assets": [ctx.id]}))).assets
    if not found:
        raise NotFound("This vault has no such memory. If it was deleted, it is in the trash.")
    home = home_of(found[0])
    ctx.section = next((each for each in ctx.sections if each.path == home), ctx.section)
    return found[0]


async def headings(ctx: Context, ids: Sequence[str]) -> dict[str, str]:
    """Name the first few of these assets, by id. One that is deleted or hidden is left out."""
    found = await ctx.run(ReadMany(tuple(filter(None, ids))[:_MAX_HEADINGS]))
    return {asset.id: asset.heading or _("Untitled") for asset in found.assets}


def home_of(asset: Asset) -> str:
    if asset.protected or asset.kind == "credential":
        return "/app/secrets"
    return {"card": "/app/cards", "file": "/app/files"}.get(asset.kind, "/app/")


@pages.get("/app/memories/{id:str}")
async def show(ctx: Context) -> Reply:
    try:
        return await asset_page(ctx)
    except NotFound:
        if vault := await _other_vault(ctx):
            return ctx.redirect(ctx.link(ctx.id, vault=vault))
        raise


async def asset_page(ctx: Context, **delivered: object) -> Reply:
    asset, card, secrets = await current(ctx), None, {}
    if (asset.kind, asset.form) == ("card", typed.FORM):
        card = await ctx.run(typed.CardFields(asset.id))
    if asset.kind == "credential":
        secrets = {"": asset.id}
    elif asset.secret_refs:
        secrets = (await ctx.run(CredentialShow(asset.id))).secrets
    text = "" if asset.protected else _without_fields(asset.body, card)
    return ctx.page(
        "asset",
        asset=asset,
        back=(list_url(ctx, home_of(asset)), list_title(ctx, home_of(asset))),
        card=card,
        secrets=secrets,
        holder=await holder_of(ctx, asset),
        seals={asset.id: asset.id in await needing_rotation(ctx)} if asset.e2e else {},
        body=await note_body(ctx, asset.id, asset, text),
        is_picture=picture_type(asset.title) is not None,
        is_document=kind_of(asset.title) is not None,
        file_text=await text_of_file(ctx, asset),
        links=await neighbours(ctx, asset.id),
        removable_links=await _removable_links(ctx, asset),
        successors=await headings(ctx, [asset.superseded_by]),
        **delivered,
    )


@pages.get("/app/memories/{id:str}/download")
async def download(ctx: Context) -> Reply:
    version = {"asset": ctx.id, "revision": ctx.query("revision") or None}
    asset = await ctx.run(checked(ReadRevision, version))
    if asset.kind == "credential":
        raise Forbidden("A secret is revealed or copied, never downloaded.")
    name, data = f"{asset.heading[:100] or 'memory'}.md", asset.body.encode()
    if asset.kind == "file":
        name, data = asset.title or "file", await asyncio.to_thread(base64.urlsafe_b64decode, data)
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name[-200:], safe='')}",
        "content-security-policy": "default-src 'none'; sandbox",
        "cache-control": "no-store",
    }
    # A picture has its own type, so that a page can show it. Opened by itself, it is still saved.
    return Response(data, media_type=picture_type(name) or _ANY_BYTES, headers=headers)


def _without_fields(body: str, card: typed.TypedCard | None) -> str:
    """A typed card's body repeats its fields, for search and for assistants."""
    if card is None:
        return body
    fields = {f"{field.name}: {field.value}" for field in card.fields}
    for line in sorted(fields, key=len, reverse=True):
        body = f"\n{body}\n".replace(f"\n{line}\n", "\n", 1)[1:-1]
    return body.strip()


async def _other_vault(ctx: Context) -> str | None:
    """An assistant's citation names no vault, and the owner may have several."""
    for vault in () if ctx.query("vault") else ctx.vaults:
        if vault != ctx.vault:
            caller = Caller.of(await ctx.web.people.principal(ctx.visitor, vault.id))
            if (await ctx.center.dispatcher.run(caller, ReadMany((ctx.id,)))).assets:
                return vault.name
    return None


async def _removable_links(ctx: Context, asset: Asset) -> set[str]:
    """Find the links that no edit of the text would remove."""
    if not (asset.links and asset.kind == "memory" and ctx.may("write")):
        return set()
    in_text = await linked_from_text(ctx, asset.body, asset.id)
    return set(asset.links) - {each.id for each in in_text.values()}
