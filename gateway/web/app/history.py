"""Who wrote each revision, what it changed, and going back to it."""

from center.errors import Conflict
from center.history.reading import ArchiveHistory, Diff, ReadRevision
from center.history.restoring import Reapply
from center.messages import message_key
from center.vault.assets import Asset
from center.vault.protection import widens
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.note_body import note_body
from gateway.web.app.paging import PAGE
from gateway.web.app.reading import current, headings
from gateway.web.app.section import Routes
from gateway.web.language import _

pages = Routes()

_MAX_SHOWN, _MAX_LINES = 256 * 1024, 2000
_MARKS = {"+": "added", "-": "removed", "@": "gap"}
_DIFF_HEADER = "--- from\n+++ to\n"
_FIELD_LABELS = {
    "title": message_key("Title"),
    "tags": message_key("Tags"),
    "project": message_key("Project"),
    "date": message_key("Date"),
    "expires": message_key("Expires"),
    "pinned": message_key("Pinned"),
    "private": message_key("Private"),
    "size": message_key("Size"),
    "category": message_key("Type"),
    "source": message_key("Source"),
    "aliases": message_key("Also called"),
    "files": message_key("Files"),
    "links": message_key("Links"),
    "allowed_hosts": message_key("Only for"),
    "notes": message_key("Notes"),
    "e2e": message_key("End-to-end"),
    "deleted": message_key("Deleted"),
}
"""The fields that mean something to a person, in the order in which they are shown."""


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
    difference = old = whole = None
    if chosen:
        old = await _version(ctx, chosen.revision)
    if old and ctx.query("view") == "whole":
        text = "" if old.has_bytes or old.protected else old.body
        whole = await note_body(ctx, asset.id, old, text)
    elif chosen:
        lost = {each.revision for each in versions.revisions if each not in readable}
        since = ctx.query("since") or None
        if since or lost.isdisjoint(chosen.parents[:1]):
            compared = {"asset": asset.id, "from": since, "to": chosen.revision}
            difference = await ctx.run(checked(Diff, compared))
    body = difference.body if difference else ""
    is_diff = body.startswith(_DIFF_HEADER)
    lines = body[len(_DIFF_HEADER) : _MAX_SHOWN].splitlines() if is_diff else []
    changed = difference.fields if difference else {}
    successor, apart = changed.get("superseded_by"), changed.get("distinct_from")
    others = [*({*apart.before} ^ {*apart.after})] if apart else []
    return ctx.page(
        "history",
        asset=asset,
        versions=versions,
        chosen=chosen,
        old=old,
        whole=whole,
        kept=_kept_by_restoring(old, asset) if old else [],
        labels=_FIELD_LABELS,
        difference=difference,
        remark=_(body) if body and not is_diff else "",
        others=sorted(others),
        headings=await headings(ctx, [successor.after if successor else "", *others]),
        lines=[_marked(line) for line in lines[:_MAX_LINES]],
        is_cut=len(body) > _MAX_SHOWN or len(lines) > _MAX_LINES,
    )


@pages.post("/app/memories/{id:str}/restore")
async def restore(ctx: Context) -> Reply:
    old, head = await ctx.field("old"), await ctx.field("head")
    options = {"with_credentials": True, "keep_pin": True, "expected_revision": head}
    try:
        await ctx.run(checked(Reapply, {"asset": ctx.id, "revision": old, **options}))
    except Conflict:
        [last] = (await ctx.run(checked(ArchiveHistory, {"asset": ctx.id, "limit": 1}))).revisions
        if last.revision == head:
            raise
        if last.parents != (head, old):  # Or else this very form has restored it already.
            raise Conflict("It changed after you opened it. Look at it again.") from None
    kept = _kept_by_restoring(await _version(ctx, old), await current(ctx))
    done = _("Restored. The version it replaced is in the history.")
    return ctx.redirect(ctx.link(ctx.id), " ".join([done, *kept]))


async def _version(ctx: Context, revision: str) -> Asset:
    return await ctx.run(checked(ReadRevision, {"asset": ctx.id, "revision": revision}))


def _kept_by_restoring(old: Asset, now: Asset) -> list[str]:
    """Say where the asset will not be, or is not, as its old version was."""
    kept = []
    if now.private and not old.private:
        kept.append(_("It stays private, though that version was not. Edit it to change that."))
    if now.pinned != old.pinned:
        kept.append(_("It stays pinned.") if now.pinned else _("It stays unpinned."))
    if widens(now.allowed_hosts, old.allowed_hosts):
        kept.append(_("It stays limited to the hosts that it has now."))
    return kept


def _marked(line: str) -> tuple[str, str]:
    mark = _MARKS.get(line[:1], "kept")
    return mark, line[1:] if line[:1] in "+- " else line
