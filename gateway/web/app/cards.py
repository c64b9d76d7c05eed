"""The list of cards, filling in a new one, and changing one field."""

from center.cards.card_types import TypeList, TypeShow
from center.cards.typed import CardCreate, Filled
from center.errors import CenterError, NotFound
from center.messages import message_key
from center.vault.assets import Asset
from gateway.web.app import card_editing, card_types
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.creation_keys import creation_key
from gateway.web.app.form_text import in_text_area
from gateway.web.app.merging import Clashed
from gateway.web.app.paging import page_of
from gateway.web.app.seals import seals_of
from gateway.web.app.secret_boxes import (
    SecretBoxes,
    SecretVersions,
    as_change,
    as_typed,
    saved_notice,
)
from gateway.web.app.section import Section, reads
from gateway.web.app.typed_tags import split_tags
from gateway.web.language import _

_ROUTES = [*card_types.pages.routes, *card_editing.pages.routes]
section = Section(message_key("Cards"), "/app/cards", "cards", reads, routes=_ROUTES)

_MAX_FORM_BYTES = 1024 * 1024


@section.get("/app/cards")
async def browse(ctx: Context) -> Reply:
    types = (await ctx.run(TypeList())).types
    wanted = {"card_type": ctx.query("type"), "containing": ctx.query("q")}
    page = await page_of(ctx, kind="card", secrets=False, **wanted)
    return ctx.page("cards", types=types, page=page, seals=await seals_of(ctx, page.assets))


@section.get("/app/types/{id:str}/card")
async def blank_card(ctx: Context) -> Reply:
    ctx.require("write")
    card_type = await ctx.run(checked(TypeShow, {"type": ctx.id}))
    return ctx.page("card", type=card_type, draft={}, values={})


@section.post("/app/types/{id:str}/card", _MAX_FORM_BYTES)
async def create_card(ctx: Context) -> Reply:
    card_type = await ctx.run(checked(TypeShow, {"type": ctx.id}))
    draft = {
        name: (await ctx.field(name)).strip() for name in ("title", "tags", "project", "private")
    }
    secret = {field.name for field in card_type.fields if field.kind == "secret"}
    values = {
        name: as_typed(value) if name in secret else in_text_area(value)
        for name, value in zip(await ctx.fields("field"), await ctx.fields("value"), strict=False)
    }
    card = {
        "type": ctx.id,
        "values": values,
        "title": draft["title"] or None,
        "tags": split_tags(draft["tags"]),
        "project": draft["project"],
        "private": bool(draft["private"]),
    }
    try:
        written = await ctx.run(checked(CardCreate, card | await creation_key(ctx, card)))
    except CenterError as error:
        return ctx.refusal("card", error, type=card_type, draft=draft, values=values)
    return ctx.redirect(ctx.link(written.asset), _("Saved."))


@section.get("/app/cards/{id:str}/field")
async def edit_field(ctx: Context) -> Reply:
    card, field = await _field(ctx)
    value = "" if field.kind == "secret" or field.value is None else field.value
    seen = (await SecretVersions.of(ctx, card)).seen
    return ctx.page("card_field", field=field, value=value, revision=card.revision, seen=seen)


@section.post("/app/cards/{id:str}/field", _MAX_FORM_BYTES)
async def save_field(ctx: Context) -> Reply:
    (card, field), value = await _field(ctx), await ctx.field("value")
    versions, change = await SecretVersions.of(ctx, card), value
    if field.kind == "secret":
        value = as_typed(value)
        change = value and as_change(value)
    name, shown = card_editing.form_name(field), {"field": field, "value": value}
    try:
        saved = await card_editing.save_card_changes(ctx, card.id, versions, {name: change})
    except Clashed as clash:
        form = {"revision": clash.latest.revision, "seen": versions.seen}
        clashes = {field.name: clash.clashes[name]}
        return ctx.refusal("card_field", clash, clashes=clashes, **shown, **form)
    except CenterError as error:
        form = {"revision": versions.opened_at, "seen": versions.seen_then}
        return ctx.refusal("card_field", error, **shown, **form)
    removed = SecretBoxes({}, frozenset([field.name] if field.credential and not value else []))
    return ctx.redirect(ctx.link(ctx.id), saved_notice(ctx, removed, saved=saved))


async def _field(ctx: Context) -> tuple[Asset, Filled]:
    card = await card_editing.editable_card(ctx)
    for field in await card_editing.fields_of(ctx, card):
        if field.name == ctx.query("name"):
            return card, field
    raise NotFound("The card has no such field.")
