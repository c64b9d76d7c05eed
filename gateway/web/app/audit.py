"""The audit log of a vault."""

from center.access.chain import Entry
from center.errors import Invalid
from center.vault.assets import ReadMany
from gateway.web.app.access_tabs import access_tab
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Routes

pages = Routes()
_AUDIT_PAGE, _AUDIT_STRIDE, _AUDIT_STRIDES = 50, 1000, 100


@pages.get("/app/access/audit")
async def audit(ctx: Context) -> Reply:
    before = (await ctx.center.overview.audit_head(ctx.principal)).sequence + 1
    if asked := ctx.query("before"):
        if not (asked.isdecimal() and len(asked) <= 18):
            raise Invalid("`before` is the number of an entry.")
        before = min(before, int(asked))
    entries, older = await _entries_before(ctx, before)
    used = [each.object for each in entries if each.object and each.action.startswith("credential")]
    return access_tab(ctx, "audit", entries=entries, older=older, titles=await titles_of(ctx, used))


async def titles_of(ctx: Context, ids: list[str]) -> dict[str, str]:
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
