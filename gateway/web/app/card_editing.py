"""A structured card's editor. It changes the card's data, and never the text made from that."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from msgspec import structs

from center.cards.card_types import FieldKind
from center.cards.typed import CardFields, Filled
from center.cards.updating import CardUpdate
from center.credentials.storing import secrets_of
from center.errors import CenterError, NotFound
from center.vault.assets import Asset
from center.vault.generated_text import (
    BRAIN,
    TEMPLATE,
    TYPED,
    is_structured,
    own_text,
    structure_of,
)
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.editing import Draft
from gateway.web.app.form_text import in_input, in_text_area, sent_values
from gateway.web.app.links import with_links
from gateway.web.app.merging import Clashed, FormValues, save_changes
from gateway.web.app.reading import current
from gateway.web.app.secret_boxes import SecretBoxes, SecretVersions, saved_notice, secret_in
from gateway.web.app.section import Routes

pages = Routes()

_MAX_FORM_BYTES = 1024 * 1024
_MAX_OWN_TEXT = 64 * 1024
"""Characters. More may not fit in the form, and is left alone."""
_VALUE, _SECRET = "value:", "secret:"
_STEP_PARTS = ("title", "status", "note")
_FITS_INPUT = {
    "number": r"-?\d+(\.\d+)?(e[-+]\d+)?",
    "date": r"\d{4}-\d\d-\d\d",
    "url": r"https?://.+",
}


@pages.get("/app/cards/{id:str}/edit")
async def edit_card(ctx: Context) -> Reply:
    card = await editable_card(ctx)
    form = {"revision": card.revision, "seen": (await SecretVersions.of(ctx, card)).seen}
    shown = {"asset": card, "fields": await fields_of(ctx, card), "boxes": SecretBoxes({})}
    return ctx.page("card_edit", values=_shown_values(card), **shown, **form)


@pages.post("/app/cards/{id:str}/edit", _MAX_FORM_BYTES)
async def save_card(ctx: Context) -> Reply:
    card = await editable_card(ctx)
    fields, versions = await fields_of(ctx, card), await SecretVersions.of(ctx, card)
    boxes = await SecretBoxes.sent(ctx, [_SECRET + field.name for field in fields])
    names = [*_shown_values(card), *(_VALUE + field.name for field in fields)]
    typed: dict[str, str | bool] = {**await sent_values(ctx, names)}
    typed["private"] = bool(await ctx.field("private"))
    shown = {"asset": card, "fields": fields, "boxes": boxes}
    try:
        saved = await save_card_changes(ctx, card.id, versions, typed | boxes.changes())
    except Clashed as clash:
        form = {"revision": clash.latest.revision, "seen": versions.seen, "clashes": clash.clashes}
        return ctx.refusal("card_edit", clash, values=clash.values, **shown, **form)
    except CenterError as error:
        form = {"revision": versions.opened_at, "seen": versions.seen_then}
        return ctx.refusal(
            "card_edit", error, values={**_shown_values(card), **typed}, **shown, **form
        )
    return ctx.redirect(ctx.link(card.id), saved_notice(ctx, boxes, saved=saved))


def form_name(field: Filled) -> str:
    """Give the name that a card's field has among a form's values."""
    return (_SECRET if field.kind == "secret" else _VALUE) + field.name


async def save_card_changes(
    ctx: Context, card: str, versions: SecretVersions, typed: FormValues
) -> bool:
    def values_of(asset: Asset) -> FormValues:
        held = dict.fromkeys(structure_of(asset).values, "") | secrets_of(asset)
        secrets = {_SECRET + name: ref for name, ref in held.items()}
        return {**_shown_values(asset), **versions.values(asset, secrets)}

    async def write(changes: FormValues, latest: Asset) -> None:
        target = {"asset": latest.id, "expected_revision": latest.revision}
        content = await with_links(ctx, _content(changes, latest), _without_data(latest))
        update = {"content": content, "with_credentials": ctx.may("delete"), **target}
        update |= _data(changes, latest)
        await ctx.run(checked(CardUpdate, update))

    return await save_changes(ctx, card, versions.opened_at, typed, values_of, write)


async def editable_card(ctx: Context) -> Asset:
    ctx.require("write")
    card = await current(ctx)
    if not is_structured(card):
        raise NotFound("That is not a card with fields.")
    return card


async def fields_of(ctx: Context, card: Asset) -> Sequence[Filled]:
    fields = (await ctx.run(CardFields(card.id))).fields if card.form == TYPED else []
    return [structs.replace(field, kind=_input_kind(field)) for field in fields]


def _input_kind(field: Filled) -> FieldKind:
    """A value may be older than its field's kind, and a browser blanks one that does not fit."""
    if field.credential:
        return "secret"
    pattern = _FITS_INPUT.get(field.kind)
    is_misfit = pattern and field.value is not None and not re.fullmatch(pattern, str(field.value))
    return "text" if is_misfit else field.kind


def _without_data(card: Asset) -> Asset:
    return structs.replace(card, body=own_text(card))


def _draft(card: Asset) -> Draft:
    draft = Draft.of(_without_data(card))
    return draft if len(draft.body or "") <= _MAX_OWN_TEXT else replace(draft, body=None)


def _shown_values(card: Asset) -> FormValues:
    structure = structure_of(card)
    data = {_VALUE + name: str(value) for name, value in structure.values.items()}
    if card.form == BRAIN:
        data = {"abstract": structure.abstract}
    elif card.form == TEMPLATE:
        data = {"steps": "\n".join(step.title for step in structure.steps)}
    else:
        for number, step in enumerate(structure.steps, 1):
            data |= {f"{part}:{number}": in_input(getattr(step, part)) for part in _STEP_PARTS}
    common = {name: value for name, value in asdict(_draft(card)).items() if value is not None}
    return common | {name: in_text_area(text) for name, text in data.items()}


def _content(changes: FormValues, card: Asset) -> dict[str, object]:
    before = _draft(card)
    common: dict[str, Any] = {name: changes[name] for name in asdict(before) if name in changes}
    return replace(before, **common).changes(before)


def _data(changes: FormValues, card: Asset) -> dict[str, object]:
    """Turn a form's changes into the `values`, `abstract` or `steps` of `card_update`."""
    values: dict[str, object] = {}
    for key, value in changes.items():
        if key.startswith((_VALUE, _SECRET)):
            values[key.partition(":")[2]] = secret_in(value) if key.startswith(_SECRET) else value
    if values:
        return {"values": values}
    if "abstract" in changes:
        return {"abstract": changes["abstract"]}
    if "steps" in changes:
        titles = filter(None, map(str.strip, str(changes["steps"]).split("\n")))
        return {"steps": [{"title": title} for title in titles]}
    if not any(":" in name for name in changes):
        return {}
    steps = [
        {part: changes.get(f"{part}:{number}", getattr(step, part)) for part in _STEP_PARTS}
        for number, step in enumerate(structure_of(card).steps, 1)
    ]
    return {"steps": steps}
