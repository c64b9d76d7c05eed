"""What has been deleted: finding it, restoring it and erasing it."""

from functools import partial

from center.errors import Conflict
from center.history.purging import Purge, PurgeMany
from center.history.reading import ArchiveHistory
from center.history.restoring import Reapply
from center.messages import message_key
from center.search.text import query_terms
from center.vault.assets import ReadMany
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.finder import sought
from gateway.web.app.marking import marked
from gateway.web.app.paging import page_of
from gateway.web.app.progress import metered
from gateway.web.app.section import Section, reads
from gateway.web.app.selection import AT_ONCE, selected
from gateway.web.app.whereabouts import list_url
from gateway.web.language import _, ngettext, translated

section = Section(message_key("Trash"), "/app/trash", "trash", reads)
_ERASURE_PENDING = message_key(
    "Erased, but an encrypted copy is still on the server's disk, perhaps because a backup is "
    "running. The server removes it as soon as it can."
)


@section.get("/app/trash")
async def browse(ctx: Context) -> Reply:
    typed = await sought(ctx, deleted=True)
    page = await page_of(
        ctx,
        deleted=True,
        without_held=True,
        containing=typed.words,
        tags=typed.tags,
        project=ctx.query("project").strip(),
    )
    # So that "all" never takes in what was deleted after the person looked.
    page = page.as_of(int(ctx.web.clock()))
    return ctx.page("trash", page=page, marked=partial(marked, query_terms(typed.words)))


@section.post("/app/trash/{id:str}/restore")
async def restore(ctx: Context) -> Reply:
    versions = (await ctx.run(checked(ArchiveHistory, {"asset": ctx.id}))).revisions
    whole = [each for each in versions if not (each.deleted or each.erased or each.damaged)]
    if not whole:
        raise Conflict("No version of it is left to restore.")
    await ctx.run(checked(Reapply, {"revision": whole[-1].revision, **await _tombstone(ctx)}))
    is_private = any(each.private for each in (await ctx.run(ReadMany((ctx.id,)))).assets)
    notice = _("Restored. It is still private, so assistants cannot see it.")
    return ctx.redirect(ctx.link(ctx.id), notice if is_private else _("Restored."))


@section.post("/app/trash/{id:str}/purge")
async def purge(ctx: Context) -> Reply:
    purged = await ctx.run(checked(Purge, await _tombstone(ctx)))
    notice = _(_ERASURE_PENDING) if purged.erasure_pending else _("Erased for good.")
    return ctx.redirect(list_url(ctx, section.path), notice)


@section.post("/app/trash/erase")
async def erase_selected(ctx: Context) -> Reply:
    ctx.require("allow_all")
    back = list_url(ctx, section.path)
    try:
        chosen = await selected(ctx)
    except Conflict as grown:
        return ctx.redirect(back, translated(grown))
    count, is_pending = 0, False
    with metered(ctx, message_key("Erasing for good"), len(chosen)) as meter:
        while meter.done < len(chosen):
            rest = {"assets": chosen[meter.done : meter.done + AT_ONCE]}
            purged = await ctx.run(checked(PurgeMany, rest))
            meter.done, count = meter.done + purged.handled, count + purged.purged
            is_pending = purged.erasure_pending if purged.purged else is_pending
    notice = ngettext("Erased {count} item for good.", "Erased {count} items for good.", count)
    return ctx.redirect(back, _(_ERASURE_PENDING) if is_pending else notice)


async def _tombstone(ctx: Context) -> dict[str, object]:
    """So that a stale page cannot act on what has been restored since."""
    return {
        "asset": ctx.id,
        "expected_revision": await ctx.field("revision"),
        "with_credentials": True,
    }
