"""Changing all that a person selected in a list, and taking that back.

Any list of assets gets this from templates/app/selection.html. It needs no route of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec import structs

from center import wire
from center.errors import CenterError, Conflict, Invalid
from center.history.bulk import Batch, DeleteMany, EditMany, Progress, RestoreMany
from center.history.restoring import TakeBack
from center.messages import message_key
from center.vault.operation import Operation
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import Matching
from gateway.web.app.progress import metered
from gateway.web.app.section import Routes
from gateway.web.app.typed_tags import split_tags
from gateway.web.app.whereabouts import list_url
from gateway.web.language import _, ngettext, translated

pages = Routes()

AT_ONCE = 1000
_NOT_OUR_FORM = message_key("That form is not one of ours. Open the list again.")


@dataclass
class _Tally:
    changed: int = 0
    reasons: list[str] = field(default_factory=list)
    """Why each one that was left alone was."""
    batches: list[str] = field(default_factory=list)

    def notice(self, done: str) -> str:
        if not self.reasons:
            return done
        left = ngettext(
            "{count} was left alone: {reason}",
            "{count} were left alone. The first: {reason}",
            len(self.reasons),
            reason=self.reasons[0],
        )
        return f"{done} {left}"


@pages.post("/app/selection")
async def change(ctx: Context) -> Reply:
    shape, fields, report = await _asked_change(ctx)
    try:
        chosen = await selected(ctx)
    except Conflict as moved:
        return ctx.redirect(list_url(ctx), translated(moved))
    if not chosen:
        return ctx.redirect(list_url(ctx), _("Nothing was selected."))
    tally = _Tally()
    with metered(ctx, message_key("Changing the selected items"), len(chosen)) as meter:
        while meter.done < len(chosen):
            rest = {"assets": chosen[meter.done : meter.done + AT_ONCE]}
            try:
                progress = await ctx.run(checked(shape, fields | rest))
            except CenterError as error:
                if not tally.batches:
                    raise
                # The batches so far stand, so the person must hear of them, and get their undo.
                tally.reasons[:0] = [translated(error)] * (len(chosen) - meter.done)
                break
            meter.done += progress.handled
            tally.changed += progress.changed
            tally.reasons += [_(each.reason, **each.parameters) for each in progress.skipped]
            tally.batches += filter(None, [progress.batch])
    changed = ".".join(tally.batches)
    return ctx.redirect(list_url(ctx, changed=changed), tally.notice(report(tally.changed)))


@pages.post("/app/selection/undo")
async def undo(ctx: Context) -> Reply:
    tally, batches = _Tally(), (await ctx.field("changed")).split(".")
    total = sum(Batch.named(batch).count for batch in batches)
    with metered(ctx, message_key("Taking a change back"), total) as meter:
        for batch in reversed(batches):
            report = await ctx.run(checked(TakeBack, {"batch": batch}))
            meter.done += Batch.named(batch).count
            tally.changed += len(report.reverted) + len(report.kept)
            tally.reasons += [_(each.action) for each in report.conflicts]
    done = ngettext("Undone for {count} item.", "Undone for {count} items.", tally.changed)
    return ctx.redirect(list_url(ctx), tally.notice(done))


async def selected(ctx: Context) -> list[str]:
    """Read the ids that the form selects: those ticked, the page's, or all that match."""
    scopes = await ctx.fields("scope")
    if "all" not in scopes:
        ticked = await ctx.fields("chosen")
        return list(dict.fromkeys(ticked + (await ctx.fields("shown") if scopes else [])))
    shown = wire.decode((await ctx.field("matching")).encode(), Matching).listing
    matching = structs.replace(shown, limit=AT_ONCE, offset=None, cursor=None)
    ids = list[str]()
    while True:
        listing = await ctx.run(matching)
        ids += [asset.id for asset in listing.assets]
        if not listing.next:
            break
        matching = structs.replace(matching, cursor=listing.next)
    counted = await ctx.field("total")
    if not counted.isdecimal() or len(counted) > 9:
        raise Invalid(_NOT_OUR_FORM)
    if len(ids) > int(counted):
        raise Conflict("The list grew after you opened it, so nothing was changed. Select again.")
    return ids


async def _asked_change(
    ctx: Context,
) -> tuple[type[Operation[Progress]], dict[str, object], Callable[[int], str]]:
    """The operation of the button that was pressed, its fields, and what to say afterwards."""
    match await ctx.field("do"):
        case "delete":
            return (
                DeleteMany,
                {},
                lambda count: ngettext(
                    "Moved {count} item to the trash.", "Moved {count} items to the trash.", count
                ),
            )
        case "restore":
            return (
                RestoreMany,
                {},
                lambda count: ngettext("Restored {count} item.", "Restored {count} items.", count),
            )
        case "retag":
            tags = {name: split_tags(await ctx.field(name)) for name in ("add_tags", "remove_tags")}
            return (
                EditMany,
                {**tags},
                lambda count: ngettext(
                    "Changed the tags of {count} item.", "Changed the tags of {count} items.", count
                ),
            )
        case "move":
            project = (await ctx.field("to_project")).strip()
            return EditMany, {"project": project}, partial(_moved, project)
        case "hide":
            return (
                EditMany,
                {"private": True},
                lambda count: ngettext(
                    "Made {count} item private.", "Made {count} items private.", count
                ),
            )
        case "unhide":
            return (
                EditMany,
                {"private": False},
                lambda count: ngettext(
                    "{count} item is no longer private.",
                    "{count} items are no longer private.",
                    count,
                ),
            )
    raise Invalid(_NOT_OUR_FORM)


def _moved(project: str, count: int) -> str:
    if not project:
        return ngettext(
            "Took {count} item out of its project.",
            "Took {count} items out of their projects.",
            count,
        )
    return ngettext(
        "Moved {count} item to {project}.",
        "Moved {count} items to {project}.",
        count,
        project=project,
    )
