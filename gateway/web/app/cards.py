"""Card types, and the cards that are filled in from them."""

from itertools import zip_longest

from center.cards.card_types import MAX_FIELDS, TypeCreate, TypeDelete, TypeList, TypeShow
from center.cards.typed import CardCreate, CardField, CardFields, Filled
from center.errors import CenterError, NotFound
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import page_of
from gateway.web.app.seals import seals_of
from gateway.web.app.section import Section, reads

section = Section("Cards", "/app/cards", "cards", reads)

_MAX_FORM_BYTES = 1024 * 1024
_BLANK_ROWS = [{"name": "", "kind": "text", "required": False}] * 4


@section.get("/app/cards")
async def browse(ctx: Context) -> Reply:
    types = (await ctx.run(TypeList())).types
    listing = await page_of(ctx, kind="card")
    return ctx.page(
        "cards", types=types, listing=listing, seals=await seals_of(ctx, listing.assets)
    )


@section.get("/app/types/new")
async def blank_type(ctx: Context) -> Reply:
    ctx.require("write")
    return ctx.page("card_type", draft={}, rows=_BLANK_ROWS)


@section.post("/app/types/new")
async def create_type(ctx: Context) -> Reply:
    draft = {name: (await ctx.field(name)).strip() for name in ("name", "description")}
    required = await ctx.fields("required")
    pairs = zip_longest(await ctx.fields("field"), await ctx.fields("kind"), fillvalue="")
    rows = [
        {"name": name.strip(), "kind": kind, "required": str(number) in required}
        for number, (name, kind) in enumerate(pairs)
    ][:MAX_FIELDS]
    if await ctx.field("more"):
        return ctx.page("card_type", draft=draft, rows=[*rows, *_BLANK_ROWS][:MAX_FIELDS])
    try:
        fields = [row for row in rows if row["name"]]
        written = await ctx.run(checked(TypeCreate, {**draft, "fields": fields}))
    except CenterError as error:
        return ctx.refusal("card_type", error, draft=draft, rows=rows)
    return ctx.redirect(ctx.url("/app/types", written.asset, "card"), "The type is ready.")


@section.post("/app/types/{id:str}/delete")
async def delete_type(ctx: Context) -> Reply:
    await ctx.run(checked(TypeDelete, {"type": ctx.id}))
    return ctx.redirect(ctx.url(section.path), "The type was deleted.")


@section.get("/app/types/{id:str}/card")
async def blank_card(ctx: Context) -> Reply:
    ctx.require("write")
    card_type = await ctx.run(checked(TypeShow, {"type": ctx.id}))
    return ctx.page("card", type=card_type, values={})


@section.post("/app/types/{id:str}/card", _MAX_FORM_BYTES)
async def create_card(ctx: Context) -> Reply:
    card_type = await ctx.run(checked(TypeShow, {"type": ctx.id}))
    title = await ctx.field("title")
    values = dict(zip(await ctx.fields("field"), await ctx.fields("value"), strict=False))
    try:
        card = {"type": ctx.id, "title": title.strip() or None, "values": values}
        written = await ctx.run(checked(CardCreate, card))
    except CenterError as error:
        return ctx.refusal("card", error, type=card_type, title=title, values=values)
    return ctx.redirect(ctx.link(written.asset), "Saved.")


@section.get("/app/cards/{id:str}/field")
async def edit_field(ctx: Context) -> Reply:
    ctx.require("write")
    field, revision = await _field(ctx)
    value = "" if field.kind == "secret" or field.value is None else field.value
    return ctx.page("card_field", field=field, value=value, revision=revision)


@section.post("/app/cards/{id:str}/field", _MAX_FORM_BYTES)
async def save_field(ctx: Context) -> Reply:
    (field, revision), value = await _field(ctx), await ctx.field("value")
    change = {"field": field.name, "value": value, "expected_revision": await ctx.field("revision")}
    try:
        await ctx.run(
            checked(CardField, {"asset": ctx.id, **change, "with_credentials": ctx.may("delete")})
        )
    except CenterError as error:
        return await ctx.edit_refusal("card_field", error, revision, field=field, value=value)
    stays = field.credential and not value and not ctx.may("delete")
    note = " The old secret stays under Secrets, since you may not delete." if stays else ""
    return ctx.redirect(ctx.link(ctx.id), f"Saved.{note}")


async def _field(ctx: Context) -> tuple[Filled, str]:
    card = await ctx.run(checked(CardFields, {"asset": ctx.id}))
    for field in card.fields:
        if field.name == ctx.query("name"):
            return field, card.revision
    raise NotFound("The card has no such field.")
