"""Who wrote each revision, what it changed, and going back to it."""

from center.history.reading import ArchiveHistory, Diff
from center.history.restoring import Reapply
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import PAGE
from gateway.web.app.reading import current, headings
from gateway.web.app.section import Routes

pages = Routes()

_MAX_SHOWN, _MAX_LINES = 256 * 1024, 2000
_MARKS = {"+": "added", "-": "removed", "@": "gap"}


@pages.get("/app/memories/{id:str}/history")
async def show(ctx: Context) -> Reply:
    asset = await current(ctx)
    before = ctx.query("before")
    place = {"limit": PAGE, "before": int(before[:9]) if before.isdecimal() else None}
    versions = await ctx.run(checked(ArchiveHistory, {"asset": asset.id, **place}))
    readable = [each for each in versions.revisions if not (each.erased or each.damaged)]
    wanted = ctx.query("revision")
    chosen = next((each for each in readable if each.revision == wanted), None)
    chosen = chosen or (readable[-1] if readable else None)
    difference = None
    if chosen:
        lost = {each.revision for each in versions.revisions if each not in readable}
        since = ctx.query("since") or None
        if since or lost.isdisjoint(chosen.parents[:1]):
            compared = {"asset": asset.id, "from": since, "to": chosen.revision}
            difference = await ctx.run(checked(Diff, compared))
    body = difference.body if difference else ""
    lines = body[:_MAX_SHOWN].removeprefix("--- from\n+++ to\n").splitlines()
    changed = difference.fields if difference else {}
    successor, apart = changed.get("superseded_by"), changed.get("distinct_from")
    others = [*({*apart.before} ^ {*apart.after})] if apart else []
    return ctx.page(
        "history",
        asset=asset,
        versions=versions,
        chosen=chosen,
        difference=difference,
        others=sorted(others),
        headings=await headings(ctx, [successor.after if successor else "", *others]),
        lines=[_marked(line) for line in lines[:_MAX_LINES]],
        is_cut=len(body) > _MAX_SHOWN or len(lines) > _MAX_LINES,
    )


@pages.post("/app/memories/{id:str}/restore")
async def restore(ctx: Context) -> Reply:
    revisions = {"revision": await ctx.field("old"), "expected_revision": await ctx.field("head")}
    await ctx.run(checked(Reapply, {"asset": ctx.id, **revisions, "with_credentials": True}))
    return ctx.redirect(ctx.link(ctx.id), "Restored. The version it replaced is in the history.")


def _marked(line: str) -> tuple[str, str]:
    mark = _MARKS.get(line[:1], "kept")
    return mark, line[1:] if line[:1] in "+- " else line
