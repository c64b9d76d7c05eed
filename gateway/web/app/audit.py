"""The audit log of a vault."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from center.access.chain import Entry
from center.access.devices import list_devices
from center.access.messages import AuditFilter
from center.errors import Invalid
from gateway.web.app import audit_wording
from gateway.web.app.access_tabs import access_tab
from gateway.web.app.context import Context, Reply
from gateway.web.app.secret_names import Names, names_of
from gateway.web.app.section import Routes
from gateway.web.language import _
from gateway.web.zone import current_zone

pages = Routes()
PAGE = 50
_FILTERS = ("secret", "person", "action", "from", "to")


@pages.get("/app/access/audit")
async def audit(ctx: Context) -> Reply:
    overview, by = ctx.center.overview, ctx.principal
    chosen = {name: ctx.query(name) for name in _FILTERS}
    mentioned = await overview.mentioned_in_audit(by)
    secret = [chosen["secret"]] if chosen["secret"] else []
    names = await names_of(ctx, [*secret, *mentioned.secrets])
    # A card stands for every credential that it has held.
    held = [ref for each in secret if each in names.known for ref in names.known[each].credentials]
    since, until = _start_of(chosen["from"]), _start_of(chosen["to"], days_later=1)
    if since is not None and until is not None and since >= until:
        raise Invalid("The first day is after the last. Swap them.")
    wanted = AuditFilter(chosen["action"], chosen["person"], (*secret, *held), since, until)
    found = await overview.newest_audit(by, wanted, _before(ctx), PAGE)
    shown = list(filter(None, map(_secret_in, found.entries)))
    if not set(shown) <= set(mentioned.secrets):
        names = await names_of(ctx, [*secret, *mentioned.secrets, *shown])
    choices = {
        "secret": _secret_choices(names, [*mentioned.secrets, *secret]),
        "person": {each: ctx.who(each) for each in [*mentioned.people, chosen["person"]] if each},
        "action": _action_choices(mentioned.actions, chosen["action"]),
    }
    paired = await list_devices(ctx.center.store, by.content_vault(), ctx.center.store.now())
    devices = {device.fingerprint: device.name for device in paired}
    words = {"devices": devices, "words": audit_wording, "names": names, "secret_in": _secret_in}
    return access_tab(ctx, "audit", found=found, chosen=chosen, choices=choices, **words)


def _secret_in(entry: Entry) -> str | None:
    return entry.object if entry.action.startswith(("credential.", "sealed.")) else None


def _secret_choices(names: Names, ids: Sequence[str]) -> dict[str, str]:
    """Each secret, after the card that holds it."""
    labels = {each: names.label(each) for each in ids}
    for name in names.known.values():
        if name.field:
            labels.setdefault(name.asset, name.title or _("Untitled"))
    return dict(sorted(labels.items(), key=lambda choice: choice[1].casefold()))


def _action_choices(actions: Sequence[str], chosen: str) -> dict[str, str]:
    families = {each.partition(".")[0] for each in actions} & audit_wording.FAMILIES.keys()
    offered = sorted(filter(None, {*actions, *families, chosen}))
    return {each: audit_wording.action(each) for each in offered}


def _start_of(day: str, days_later: int = 0) -> int | None:
    """When that day begins in the browser's zone."""
    if not day:
        return None
    try:
        wanted = date.fromisoformat(day) + timedelta(days_later)
        return int(datetime.combine(wanted, time(), current_zone()).timestamp())
    except (ValueError, OverflowError):
        raise Invalid("Write a date as year, month and day, such as 2026-03-31.") from None


def _before(ctx: Context) -> int | None:
    asked = ctx.query("before")
    if asked and not (asked.isdecimal() and len(asked) <= 18):
        raise Invalid("`before` is the number of an entry.")
    return int(asked) if asked else None
