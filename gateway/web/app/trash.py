from center.errors import Conflict
from center.history.purging import Purge
from center.history.reading import ArchiveHistory
from center.history.restoring import Reapply
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import page_of
from gateway.web.app.section import Section, reads

section = Section("Trash", "/app/trash", "trash", reads)
_ERASURE_PENDING = (
    "Erased, but an encrypted copy is still on the server's disk, perhaps because a backup is "
    "running. The server removes it as soon as it can."
)


@section.get("/app/trash")
async def browse(ctx: Context) -> Reply:
    return ctx.page("trash", listing=await page_of(ctx, deleted=True, without_held=True))


@section.post("/app/trash/{id:str}/restore")
async def restore(ctx: Context) -> Reply:
    versions = (await ctx.run(checked(ArchiveHistory, {"asset": ctx.id}))).revisions
    whole = [each for each in versions if not (each.deleted or each.erased or each.damaged)]
    if not whole:
        raise Conflict("No version of it is left to restore.")
    await ctx.run(checked(Reapply, {"revision": whole[-1].revision, **await _tombstone(ctx)}))
    return ctx.redirect(ctx.link(ctx.id), "Restored.")


@section.post("/app/trash/{id:str}/purge")
async def purge(ctx: Context) -> Reply:
    purged = await ctx.run(checked(Purge, await _tombstone(ctx)))
    notice = _ERASURE_PENDING if purged.erasure_pending else "Erased for good."
    return ctx.redirect(ctx.url(section.path), notice)


async def _tombstone(ctx: Context) -> dict[str, object]:
    """So that a stale page cannot act on what has been restored since."""
    return {
        "asset": ctx.id,
        "expected_revision": await ctx.field("revision"),
        "with_credentials": True,
    }
