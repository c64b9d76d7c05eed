"""Saving a new secret, and changing one."""

from center.credentials.storing import secrets_of
from center.errors import CenterError, Invalid
from center.vault.assets import Asset
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.creation_keys import creation_key
from gateway.web.app.form_text import in_input, in_text_area, sent_values
from gateway.web.app.merging import Clashed, FormValues, save_changes
from gateway.web.app.reading import current
from gateway.web.app.secret_boxes import (
    SecretBoxes,
    SecretVersions,
    as_change,
    saved_notice,
    secret_in,
)
from gateway.web.app.secret_forms import FORMS, form_named, variables_in
from gateway.web.app.section import Routes
from gateway.web.app.typed_tags import split_tags
from gateway.web.language import _

pages = Routes()

_MAX_FORM_BYTES = 1024 * 1024
_COMMON = ("title", "notes", "tags", "project", "allowed_hosts")
_VARIABLE = "variable:"
"""Begins the name of the box of an environment's variable."""


@pages.get("/app/secrets/new")
async def blank(ctx: Context) -> Reply:
    ctx.require("write")
    form = form_named(ctx.query("form") or "login")
    return ctx.page("secret", forms=FORMS, form=form, values={}, boxes=SecretBoxes({}))


@pages.post("/app/secrets/new", _MAX_FORM_BYTES)
async def create(ctx: Context) -> Reply:
    form = form_named(ctx.query("form"))
    typed, boxes = await _sent(ctx, form, None)
    try:
        fields = _operation_fields(form, {**typed, **_secret_changes(boxes)})
        fields |= await creation_key(ctx, fields)
        written = await ctx.run(checked(FORMS[form].operation, fields))
    except CenterError as error:
        return ctx.refusal("secret", error, forms=FORMS, form=form, values=typed, boxes=boxes)
    return ctx.redirect(ctx.link(written.asset), _("Saved."))


@pages.get("/app/secrets/{id:str}/edit")
async def edit(ctx: Context) -> Reply:
    ctx.require("write")
    asset = await current(ctx)
    opened = {"revision": asset.revision, "seen": (await SecretVersions.of(ctx, asset)).seen}
    shown = {"values": _shown_values(asset), "boxes": SecretBoxes({})}
    return ctx.page("secret", **_about(asset), **shown, **opened)


@pages.post("/app/secrets/{id:str}/edit", _MAX_FORM_BYTES)
async def update(ctx: Context) -> Reply:
    ctx.require("write")
    asset = await current(ctx)
    form, versions = _form_of(asset), await SecretVersions.of(ctx, asset)
    typed, boxes = await _sent(ctx, form, asset)

    def values_of(asset: Asset) -> FormValues:
        return {**_shown_values(asset), **versions.values(asset, _credentials(asset))}

    async def write(changes: FormValues, latest: Asset) -> None:
        fields = _operation_fields(form, changes)
        if boxes.removed and form in ("env", "login", "account"):
            fields["with_credentials"] = ctx.may("delete")
        target = {"asset": latest.id, "expected_revision": latest.revision}
        await ctx.run(checked(FORMS[form].operation, fields | target))

    shown = {**_about(asset), "boxes": boxes}
    try:
        everything = {**typed, **_secret_changes(boxes)}
        saved = await save_changes(ctx, asset.id, versions.opened_at, everything, values_of, write)
    except Clashed as clash:
        again = {"revision": clash.latest.revision, "seen": versions.seen, "clashes": clash.clashes}
        return ctx.refusal("secret", clash, values=clash.values, **shown, **again)
    except CenterError as error:
        again = {"revision": versions.opened_at, "seen": versions.seen_then}
        return ctx.refusal("secret", error, values=typed, **shown, **again)
    return ctx.redirect(ctx.link(asset.id), saved_notice(ctx, boxes, saved=saved))


def _form_of(asset: Asset) -> str:
    return form_named(asset.form if asset.protected else asset.kind)


def _about(asset: Asset) -> dict[str, object]:
    return {"forms": FORMS, "form": _form_of(asset), "asset": asset, "stored": _credentials(asset)}


def _credentials(asset: Asset) -> dict[str, str]:
    """Map the names of the boxes that have a stored secret to its credential."""
    if not asset.protected:
        return {"secret": asset.id}
    prefix = _VARIABLE if asset.form == "env" else ""
    return {prefix + name: ref for name, ref in secrets_of(asset).items()}


def _shown_values(asset: Asset) -> FormValues:
    lines = {"title": asset.title, "project": asset.project, **asset.data.get("values", {})}
    lines |= {"tags": ", ".join(asset.tags), "allowed_hosts": ", ".join(asset.allowed_hosts)}
    notes = in_text_area(asset.notes)
    return {name: in_input(line) for name, line in lines.items()} | {"notes": notes}


async def _sent(ctx: Context, form: str, asset: Asset | None) -> tuple[FormValues, SecretBoxes]:
    entries = FORMS[form].entries
    readable = [*_COMMON, *(entry.name for entry in entries if not entry.is_secret)]
    boxes = [entry.name for entry in entries if entry.is_secret]
    if asset and form == "env":  # Also a variable that was removed while its box was open.
        sent = [name for name in await ctx.request.form() if name.startswith(_VARIABLE)]
        boxes += [*_credentials(asset), *sent]
    return await sent_values(ctx, readable), await SecretBoxes.sent(ctx, boxes)


def _secret_changes(boxes: SecretBoxes) -> dict[str, str]:
    """Read the boxes, and an environment's `variables` as a box for each of its lines."""
    changes = boxes.changes()
    for name, value in variables_in(secret_in(changes.pop("variables", "")) or "").items():
        if _VARIABLE + name in changes:
            raise Invalid("{name} is changed in two places. Choose one.", name=name)
        changes[_VARIABLE + name] = as_change(value)
    return changes


def _operation_fields(form: str, changes: FormValues) -> dict[str, object]:
    secrets = {entry.name for entry in FORMS[form].entries if entry.is_secret}
    fields, variables, removed = dict[str, object](), dict[str, str | None](), list[str]()
    for name, value in changes.items():
        if name.startswith(_VARIABLE):
            variables[name.removeprefix(_VARIABLE)] = secret_in(value)
        elif name in secrets and not value:
            removed.append(name)
        elif name in secrets:
            fields[name] = secret_in(value)
        elif name in ("tags", "allowed_hosts"):
            fields[name] = split_tags(str(value))
        else:
            fields[name] = value
    collected = {"variables": variables, "remove": removed}
    return fields | {name: value for name, value in collected.items() if value}
