"""Secrets. One leaves the vault only for a POST, and each time is in the audit log."""

from dataclasses import replace

from litestar import Response

from center.access.caller import Caller
from center.access.rights import Right
from center.credentials.delivering import CredentialCopy, Otp
from center.errors import CenterError, NotFound
from center.vault.assets import Asset
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import page_of
from gateway.web.app.reading import asset_page, current
from gateway.web.app.secret_forms import FORMS, variables_in
from gateway.web.app.section import Section

section = Section("Secrets", "/app/secrets", "secrets", lambda ctx: ctx.may("read", "secrets"))

_MAX_FORM_BYTES = 1024 * 1024
_RENEWALS = 3
"""How often a code renews itself, so that a forgotten tab does not fill the audit log."""


@section.get("/app/secrets")
async def browse(ctx: Context) -> Reply:
    groups = {}
    for form in [_form_name(ctx.query("form"))] if ctx.query("form") else FORMS:
        wanted = {"kind": "credential"} if form == "credential" else {"form": form}
        groups[form] = await page_of(ctx, **wanted, without_held=form == "credential")
    return ctx.page("secrets", forms=FORMS, groups=groups)


@section.get("/app/secrets/new")
async def blank(ctx: Context) -> Reply:
    ctx.require("write")
    return ctx.page("secret", forms=FORMS, form=_form_name(ctx.query("form") or "login"), draft={})


@section.post("/app/secrets/new", _MAX_FORM_BYTES)
async def create(ctx: Context) -> Reply:
    return await _save(ctx, _form_name(ctx.query("form")), None)


@section.get("/app/secrets/{id:str}/edit")
async def edit(ctx: Context) -> Reply:
    ctx.require("write")
    asset = await current(ctx)
    draft = {**asset.data.get("values", {}), "title": asset.title, "notes": asset.notes}
    edited = {"asset": asset, "revision": asset.revision}
    return ctx.page("secret", forms=FORMS, form=_form_of(asset), draft=draft, **edited)


@section.post("/app/secrets/{id:str}/edit", _MAX_FORM_BYTES)
async def update(ctx: Context) -> Reply:
    asset = await current(ctx)
    return await _save(ctx, _form_of(asset), asset)


@section.post("/app/secrets/{id:str}/reveal")
async def reveal(ctx: Context) -> Reply:
    secret = (await ctx.run(checked(CredentialCopy, await _asked(ctx)))).secret
    if ctx.request.headers.get("accept") == "application/json":
        return Response({"secret": secret}, headers={"cache-control": "no-store"})
    return await asset_page(ctx, opened=await ctx.field("field"), secret=secret)


@section.post("/app/secrets/{id:str}/code")
async def code(ctx: Context) -> Reply:
    caller, renewed = Caller.of(ctx.principal), len(await ctx.fields("renewal"))
    if renewed:  # Nobody asked for this one, so it runs without the right to advance HOTP.
        caller = replace(caller, rights=caller.rights & ~Right.WRITE)
    code = await ctx.center.dispatcher.run(caller, checked(Otp, await _asked(ctx)))
    renewal = renewed + 1 if renewed < _RENEWALS else 0
    return await asset_page(ctx, opened=await ctx.field("field"), code=code, renewal=renewal)


async def _asked(ctx: Context) -> dict[str, str | None]:
    return {"asset": ctx.id} | {name: await ctx.field(name) or None for name in ("field", "host")}


async def _save(ctx: Context, form: str, asset: Asset | None) -> Reply:
    entries = FORMS[form].entries
    draft = {name: await ctx.field(name) for name in ("title", "notes", *(e.name for e in entries))}
    kept = {entry.name for entry in entries if entry.is_secret and not draft[entry.name]}
    values: dict[str, object] = {name: text for name, text in draft.items() if name not in kept}
    if asset:
        values |= {"asset": asset.id, "expected_revision": await ctx.field("revision")}
    try:
        if "variables" in values:
            values["variables"] = variables_in(draft["variables"])
        written = await ctx.run(checked(FORMS[form].operation, values))
    except CenterError as error:
        again = {"forms": FORMS, "form": form, "draft": draft, "asset": asset}
        if asset:
            return await ctx.edit_refusal("secret", error, asset.revision, **again)
        return ctx.refusal("secret", error, **again)
    return ctx.redirect(ctx.link(written.asset), "Saved.")


def _form_of(asset: Asset) -> str:
    return _form_name(asset.form if asset.protected else asset.kind)


def _form_name(name: str) -> str:
    if name not in FORMS:
        raise NotFound("There is no such kind of secret.")
    return name
