"""How far the long operations are, on every page, and carrying on one that was interrupted."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from center.errors import CenterError
from center.history.progress import LongOperation, ShowProgress
from center.messages import message_key
from center.operations import OPERATIONS
from gateway.web import pages as html
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.meter import Meter
from gateway.web.app.section import Routes
from gateway.web.language import _

pages = Routes()

_LABELS = {
    "undo": message_key("Undoing"),
    "redo": message_key("Taking an undo back"),
    "take_back": message_key("Taking a change back"),
    "purge": message_key("Erasing for good"),
    "purge_many": message_key("Erasing for good"),
    "project_rename": message_key("Renaming a project"),
    "project_merge": message_key("Merging projects"),
    "project_take_back": message_key("Taking a rename or merge back"),
}


@pages.get("/app/progress")
async def show(ctx: Context) -> Reply:
    """What a page asks for while it waits for a form's reply. It leaves the flash message alone."""
    ctx.require("read")
    return html.page("app/progress", ctx=ctx, url=ctx.url)


@pages.post("/app/progress")
async def carry_on(ctx: Context) -> Reply:
    chosen = await ctx.field("operation")
    for each in (await ctx.run(ShowProgress())).operations:
        if each.id == chosen:
            await ctx.run(checked(OPERATIONS[each.op], each.request))
            if each.op == "purge_many":  # Only the lost request knew the rest of the selection.
                notice = _("Those under way are erased. If others are left, select them again.")
                return ctx.redirect(ctx.url("/app/trash"), notice)
    return ctx.redirect(ctx.url("/app/"), _("It is finished."))


async def meters_of(ctx: Context) -> list[Meter]:
    """List what this person has under way in the vault, or left unfinished."""
    if not ctx.may("read"):
        return []
    meters = list(ctx.web.meters.get(_whose(ctx), ()))
    with suppress(CenterError):  # Some pages work while the vaults are locked.
        meters += map(_meter, (await ctx.run(ShowProgress())).operations)
    return meters


@contextmanager
def metered(ctx: Context, label: str, total: int) -> Iterator[Meter]:
    """Show how far a form is that runs many operations, one after another."""
    meter, whose, meters = Meter(label, total), _whose(ctx), ctx.web.meters
    meters.setdefault(whose, []).append(meter)
    try:
        yield meter
    finally:
        meters[whose].remove(meter)
        if not meters[whose]:
            del meters[whose]


def _whose(ctx: Context) -> tuple[str, str]:
    return ctx.principal.content_vault().id, ctx.principal.subject


def _meter(operation: LongOperation) -> Meter:
    stopped = operation.id if operation.stopped else ""
    return Meter(_LABELS[operation.op], operation.total, operation.done, stopped)
