"""Secrets. One leaves the vault only for a POST, and each time is in the audit log."""

from dataclasses import replace

from litestar import Response

from center.access.caller import Caller
from center.access.rights import Right
from center.credentials.delivering import CredentialCopy, Otp
from center.credentials.storing import secrets_of
from center.messages import message_key
from center.vault.assets import ReadMany
from gateway.web.app import secret_editing
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import page_of
from gateway.web.app.reading import asset_page
from gateway.web.app.secret_forms import FORMS, form_named
from gateway.web.app.section import Section

section = Section(
    message_key("Secrets"),
    "/app/secrets",
    "secrets",
    lambda ctx: ctx.may("read", "secrets"),
    routes=[*secret_editing.pages.routes],
)

_RENEWALS = 3
"""How often a code renews itself, so that a forgotten tab does not fill the audit log."""


@section.get("/app/secrets")
async def browse(ctx: Context) -> Reply:
    form = ctx.query("form") and form_named(ctx.query("form"))
    wanted = {"kind": "credential"} if form == "credential" else {"form": form}
    page = await page_of(ctx, **wanted, secrets=True, without_held=True, containing=ctx.query("q"))
    environments = tuple(each.id for each in page.assets if each.form == "env")
    found = (await ctx.run(ReadMany(environments))).assets
    variables = {each.id: len(secrets_of(each)) for each in found}
    return ctx.page("secrets", forms=FORMS, page=page, variables=variables)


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
