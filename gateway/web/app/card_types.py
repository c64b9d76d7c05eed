"""Making, changing and deleting card types."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import msgspec

from center import wire
from center.cards.card_types import (
    MAX_FIELDS,
    TypeCreate,
    TypeDelete,
    TypeShow,
    TypeShown,
    TypeUpdate,
)
from center.errors import CenterError, Conflict, Invalid
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.merging import FormValues, merge
from gateway.web.app.section import Routes
from gateway.web.language import _

pages = Routes()

_MAX_FORM_BYTES = 1024 * 1024


@dataclass(frozen=True)
class _Row:
    name: str = ""
    kind: str = "text"
    required: bool = False
    was: str = ""
    """Its name when the form was opened, unless it is new."""


_BLANK_ROWS = (_Row(),) * 4


@dataclass(frozen=True)
class _Draft:
    name: str = ""
    description: str = ""
    rows: Sequence[_Row] = _BLANK_ROWS

    @classmethod
    def of(cls, card_type: TypeShown) -> "_Draft":
        rows = [_Row(each.name, each.kind, each.required, each.name) for each in card_type.fields]
        return cls(card_type.name, card_type.description, rows)

    @classmethod
    async def sent(cls, ctx: Context) -> "_Draft":
        required = await ctx.fields("required")
        columns = [await ctx.fields(name) for name in ("field", "kind", "was")]
        rows = [
            _Row(name.strip(), kind, str(number) in required, was)
            for number, (name, kind, was) in enumerate(zip_longest(*columns, fillvalue=""))
        ]
        name, description = [(await ctx.field(name)).strip() for name in ("name", "description")]
        return cls(name, description, rows[:MAX_FIELDS])

    def with_rows(self, more: Sequence[_Row]) -> "_Draft":
        return replace(self, rows=[*self.rows, *more][:MAX_FIELDS])

    def fields(self) -> list[dict[str, str | bool]]:
        named = [row for row in self.rows if row.name]
        return [{"name": row.name, "kind": row.kind, "required": row.required} for row in named]

    def values(self) -> FormValues:
        """The list of fields merges as one value."""
        fields = msgspec.json.encode(self.fields()).decode()
        return {"name": self.name, "description": self.description, "fields": fields}


@pages.get("/app/types/new")
async def blank_type(ctx: Context) -> Reply:
    ctx.require("write")
    return ctx.page("card_type", draft=_Draft())


@pages.post("/app/types/new")
async def create_type(ctx: Context) -> Reply:
    draft = await _Draft.sent(ctx)
    if rearranged := await _rearranged(ctx, draft):
        return ctx.page("card_type", draft=rearranged)
    try:
        written = await ctx.run(checked(TypeCreate, {**draft.values(), "fields": _some(draft)}))
    except CenterError as error:
        return ctx.refusal("card_type", error, draft=draft)
    return ctx.redirect(ctx.url("/app/types", written.asset, "card"), _("The type is ready."))


@pages.get("/app/types/{id:str}/edit")
async def edit_type(ctx: Context) -> Reply:
    ctx.require("write")
    latest = await ctx.run(checked(TypeShow, {"type": ctx.id}))
    draft = _Draft.of(latest).with_rows([_Row()])
    return ctx.page("card_type", draft=draft, id=latest.id, opened=_encoded(latest))


@pages.post("/app/types/{id:str}/edit", _MAX_FORM_BYTES)
async def update_type(ctx: Context) -> Reply:
    ctx.require("write")
    latest, draft = await ctx.run(checked(TypeShow, {"type": ctx.id})), await _Draft.sent(ctx)
    # A type's past revisions cannot be read, so the form carries the one that it showed.
    form = {"id": latest.id, "opened": await ctx.field("opened") or _encoded(latest)}
    if rearranged := await _rearranged(ctx, draft):
        return ctx.page("card_type", draft=rearranged, **form)
    opened, stored = _Draft.of(wire.decode(form["opened"].encode(), TypeShown)), _Draft.of(latest)
    merged = merge(opened.values(), draft.values(), stored.values())
    if merged.clashes:
        return _clash(ctx, latest, draft, merged.changes, merged.clashes)
    change: dict[str, object] = dict(merged.changes)
    if not change:
        return ctx.redirect(ctx.url("/app/cards"), _("Nothing was changed."))
    try:
        if "fields" in change:
            change |= {"fields": _some(draft), "renamed": _renamed(draft, stored)}
        target = {"type": latest.id, "expected_revision": latest.revision}
        await ctx.run(checked(TypeUpdate, change | target))
    except CenterError as error:
        return ctx.refusal("card_type", error, draft=draft, **form)
    kept = {name for row in draft.rows if row.name for name in (row.name, row.was)}
    if "fields" in change and (gone := [row.name for row in stored.rows if row.name not in kept]):
        notice = _("Saved. Cards keep their values for: {fields}.", fields=", ".join(gone))
        return ctx.redirect(ctx.url("/app/cards"), notice)
    return ctx.redirect(ctx.url("/app/cards"), _("Saved."))


@pages.post("/app/types/{id:str}/delete")
async def delete_type(ctx: Context) -> Reply:
    await ctx.run(checked(TypeDelete, {"type": ctx.id}))
    return ctx.redirect(ctx.url("/app/cards"), _("The type was deleted."))


async def _rearranged(ctx: Context, draft: _Draft) -> _Draft | None:
    """Add, move or remove a row, if that is the button that was pressed."""
    if await ctx.field("more"):
        return draft.with_rows(_BLANK_ROWS)
    rows, places = list(draft.rows), {str(number): number for number in range(len(draft.rows))}
    if place := places.get(await ctx.field("up")):
        rows.insert(place - 1, rows.pop(place))
    elif (place := places.get(await ctx.field("drop"))) is not None:
        del rows[place]
    else:
        return None
    return replace(draft, rows=rows or [_Row()])


def _some(draft: _Draft) -> list[dict[str, str | bool]]:
    if not draft.fields():
        raise Invalid("A type needs at least one field.")
    return draft.fields()


def _renamed(draft: _Draft, stored: _Draft) -> dict[str, str]:
    names = {row.name for row in stored.rows}
    return {
        row.was: row.name
        for row in draft.rows
        if row.was in names and row.name not in ("", row.was)
    }


def _clash(
    ctx: Context, latest: TypeShown, draft: _Draft, changes: FormValues, clashes: FormValues
) -> Reply:
    stored = _Draft.of(latest)
    values = {**stored.values(), **changes}
    rows = draft.rows if "fields" in changes else stored.rows
    readable = {**stored.values(), "fields": ", ".join(row.name for row in stored.rows)}
    return ctx.refusal(
        "card_type",
        Conflict("The type was changed while you were editing."),
        draft=_Draft(str(values["name"]), str(values["description"]), rows),
        clashes={name: readable[name] for name in clashes},
        id=latest.id,
        opened=_encoded(latest),
    )


def _encoded(card_type: TypeShown) -> str:
    return msgspec.json.encode(card_type).decode()
