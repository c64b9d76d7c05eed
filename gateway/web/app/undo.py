"""Taking back what an assistant wrote."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from center.access.caller import Caller
from center.errors import Forbidden, Invalid, NotFound
from center.history.activity import DAY
from center.history.restoring import Redo, Undo, UndoList
from center.history.reversal import Undone
from center.history.undo_log import PastUndo
from gateway.identity.people import AGENTMEMORY
from gateway.web.app.assistants import caller_in, own_assistant
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Routes
from gateway.web.language import ngettext
from gateway.web.zone import current_zone
from oauth.assistants import Assistant

pages = Routes()

_SPANS = {"hour": 3600, "day": DAY, "week": 7 * DAY, "all": None}


@dataclass(frozen=True)
class _VaultConnections:
    """An assistant's connections to one vault."""

    caller: Caller
    ids: list[str]

    async def undo(self, ctx: Context, since: int, **options: object) -> Undone:
        wanted = {"since": since, "connections": self.ids, **options}
        return await ctx.center.dispatcher.run(self.caller, checked(Undo, wanted))

    async def past_undos(self, ctx: Context) -> list[PastUndo]:
        undos = (await ctx.center.dispatcher.run(self.caller, UndoList())).undos
        return [each for each in undos if set(each.writers) & set(self.ids)]


@pages.get("/app/connections/{id:str}/undo")
async def preview_undo(ctx: Context) -> Reply:
    assistant, chosen = await own_assistant(ctx), ctx.query("since") or "day"
    since, vaults = _since(chosen, assistant, ctx.web.clock()), await _by_vault(ctx, assistant)
    reports = {vault: await each.undo(ctx, since, dry_run=True) for vault, each in vaults.items()}
    past = [(vault, undo) for vault, each in vaults.items() for undo in await each.past_undos(ctx)]
    return ctx.page(
        "undo",
        assistant=assistant,
        chosen=chosen,
        since=since,
        report=_joined(list(reports.values())),
        previewed={f"until-{vault}": report.sequence for vault, report in reports.items()},
        past=past,
    )


@pages.post("/app/connections/{id:str}/undo")
async def undo(ctx: Context) -> Reply:
    """The form holds the moment and the state that were previewed, so that neither moves on."""
    assistant = await own_assistant(ctx)
    since = _since(await ctx.field("since"), assistant, ctx.web.clock())
    vaults = await _by_vault(ctx, assistant)
    previewed = {vault: await ctx.field(f"until-{vault}") for vault in vaults}
    reports = [
        await connections.undo(ctx, since, until=_sequence(previewed[vault]))
        for vault, connections in vaults.items()
        if previewed[vault] or not any(previewed.values())
    ]
    report = _joined(reports)
    did = ngettext("Reverted {count} item.", "Reverted {count} items.", _count(report))
    return _done(ctx, did, report)


@pages.get("/app/connections/{id:str}/redo")
async def preview_redo(ctx: Context) -> Reply:
    chosen = {name: ctx.query(name) for name in ("target", "undo")}
    return ctx.page("redo", chosen=chosen, report=await _redo(ctx, **chosen, dry_run=True))


@pages.post("/app/connections/{id:str}/redo")
async def redo(ctx: Context) -> Reply:
    report = await _redo(ctx, await ctx.field("target"), await ctx.field("undo"), dry_run=False)
    did = ngettext(
        "Took the undo back for {count} item.",
        "Took the undo back for {count} items.",
        _count(report),
    )
    return _done(ctx, did, report)


async def _redo(ctx: Context, target: str, undo: str, *, dry_run: bool) -> Undone:
    connections = (await _by_vault(ctx, await own_assistant(ctx))).get(target)
    if connections is None:
        raise NotFound("There is no such undo.")
    wanted = checked(Redo, {"undo": undo, "dry_run": dry_run})
    return await ctx.center.dispatcher.run(connections.caller, wanted)


async def _by_vault(ctx: Context, assistant: Assistant) -> dict[str, _VaultConnections]:
    ids = defaultdict(list)
    for connection in assistant.connections:
        if connection.target != AGENTMEMORY.id:
            ids[connection.target].append(connection.id)
    if not ids:
        raise NotFound("AgentMemory keeps no record of who wrote what.")
    found = {}
    for vault in ids:
        with suppress(Forbidden, NotFound):  # A vault that is gone must not hide the others.
            found[vault] = _VaultConnections(await caller_in(ctx, vault), ids[vault])
    if not found:
        raise NotFound("The vault that this assistant wrote to is gone.")
    return found


def _joined(reports: list[Undone]) -> Undone:
    joined = Undone(reports[0].dry_run)
    for report in reports:
        joined.reverted += report.reverted
        joined.kept += report.kept
        joined.conflicts += report.conflicts
    return joined


def _count(report: Undone) -> int:
    return len(report.reverted) + len(report.kept)


def _done(ctx: Context, did: str, report: Undone) -> Reply:
    if left := len(report.conflicts):
        did += " " + ngettext("Left {count} alone.", "Left {count} alone.", left)
    return ctx.redirect(ctx.url("/app/connections", ctx.id, "undo"), did)


def _sequence(text: str) -> int | None:
    try:
        return int(text) if text else None
    except ValueError:
        raise Invalid("That form is not one of ours. Open the preview again.") from None


def _since(chosen: str, assistant: Assistant, now: float) -> int:
    if chosen in _SPANS:
        span = _SPANS[chosen]
        return int(now - span) if span else min(each.created_at for each in assistant.connections)
    try:
        moment = datetime.fromisoformat(chosen)
    except ValueError:
        raise Invalid("Give the time as YYYY-MM-DD HH:MM.") from None
    seconds = moment.replace(tzinfo=moment.tzinfo or current_zone()).timestamp()
    if seconds > now:
        raise Invalid("That time is still to come.")
    return max(0, int(seconds))
