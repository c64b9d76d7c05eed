"""Who else reaches the vault. The Center checks each call, so this only picks what to show."""

from center.access.chain import Entry
from center.errors import Invalid
from center.vault.assets import ReadMany
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section

section = Section("Access", "/app/access", "access", lambda ctx: ctx.standing is not None)

_MANAGERS_TABS = (
    ("Requests", "/app/access"),
    ("Members", "/app/access/members"),
    ("Grants", "/app/access/grants"),
    ("Devices", "/app/access/devices"),
    ("Audit log", "/app/access/audit"),
)
_AUDIT_PAGE, _AUDIT_STRIDE, _AUDIT_STRIDES = 50, 1000, 100


@section.get("/app/access")
async def requests(ctx: Context) -> Reply:
    found = (await ctx.center.requests.find(ctx.principal)).requests
    waiting_first = sorted(found, key=lambda request: request.status != "pending")
    return _tab(ctx, "requests", requests=waiting_first)


@section.post("/app/access/requests/{id:str}/approve")
async def approve(ctx: Context) -> Reply:
    request = await ctx.center.requests.approve(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), f"Approved. {request.requester} can now claim it.")


@section.post("/app/access/requests/{id:str}/reject")
async def reject(ctx: Context) -> Reply:
    await ctx.center.requests.reject(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), "Rejected.")


@section.post("/app/access/requests/{id:str}/cancel")
async def cancel(ctx: Context) -> Reply:
    await ctx.center.requests.cancel(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url(section.path), "Cancelled.")


@section.get("/app/access/members")
async def members(ctx: Context) -> Reply:
    access = await ctx.center.overview.access(ctx.principal, ctx.principal.content_vault().id)
    return _tab(ctx, "members", members=access.members, static_grants=access.static_grants)


@section.get("/app/access/grants")
async def grants(ctx: Context) -> Reply:
    return _tab(ctx, "grants", grants=(await ctx.center.grants.find(ctx.principal)).grants)


@section.post("/app/access/grants/{id:str}/revoke")
async def revoke(ctx: Context) -> Reply:
    ended = (await ctx.center.grants.revoke(ctx.principal, ctx.id)).revoked
    said = f"Revoked {wording.count(len(ended), 'grant')}."
    return ctx.redirect(ctx.url("/app/access/grants"), said)


@section.get("/app/access/devices")
async def devices(ctx: Context) -> Reply:
    access = await ctx.center.overview.access(ctx.principal, ctx.principal.content_vault().id)
    cards = access.needs_rotation
    titles = await _titles(ctx, cards)
    return _tab(ctx, "devices", devices=access.devices, needs_rotation=cards, titles=titles)


@section.post("/app/access/devices/{id:str}/revoke")
async def revoke_device(ctx: Context) -> Reply:
    await ctx.center.devices.revoke(ctx.principal, ctx.id)
    return ctx.redirect(ctx.url("/app/access/devices"), "Revoked.")


@section.get("/app/access/audit")
async def audit(ctx: Context) -> Reply:
    before = (await ctx.center.overview.audit_head(ctx.principal)).sequence + 1
    if asked := ctx.query("before"):
        if not (asked.isdecimal() and len(asked) <= 18):
            raise Invalid("`before` is the number of an entry.")
        before = min(before, int(asked))
    entries, older = await _entries_before(ctx, before)
    used = [each.object for each in entries if each.object and each.action.startswith("credential")]
    return _tab(ctx, "audit", entries=entries, older=older, titles=await _titles(ctx, used))


async def _titles(ctx: Context, ids: list[str]) -> dict[str, str]:
    """Outside the vault, a secret is known only by its id."""
    if not (ids and ctx.may("read")):
        return {}
    return {asset.id: asset.title for asset in (await ctx.run(ReadMany(tuple(ids)))).assets}


async def _entries_before(ctx: Context, before: int) -> tuple[list[Entry], int | None]:
    """The newest first, and where the next page starts. The log itself is read only forwards."""
    found: list[Entry] = []
    for _ in range(_AUDIT_STRIDES):
        after = max(0, before - 1 - _AUDIT_STRIDE)
        stride = await ctx.center.overview.audit(ctx.principal, after=after, limit=_AUDIT_STRIDE)
        found += [entry for entry in reversed(stride.entries) if entry.sequence < before]
        if len(found) > _AUDIT_PAGE:
            return found[:_AUDIT_PAGE], found[_AUDIT_PAGE - 1].sequence
        if after == 0:
            return found, None
        before = after + 1
    return found, before


def _tab(ctx: Context, name: str, **values: object) -> Reply:
    tabs = _MANAGERS_TABS if ctx.principal.manages_vault else ()
    return ctx.page(f"access/{name}", tabs=tabs, **values)
