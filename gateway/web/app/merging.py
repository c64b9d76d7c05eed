"""Saves only the fields that a person changed, beside what others changed meanwhile.

An editor sends the `revision` that it was opened at. Its view calls `save_changes`, and on
`Clashed` shows the form again, with `values`, the revision of `latest`, and `ui.clashes`.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from center.errors import Conflict, NotFound
from center.history.reading import ReadRevision
from center.vault.assets import Asset
from gateway.web.app.context import Context, checked

FormValues = Mapping[str, str | bool]
"""A form's fields by name, as the editor shows them. One that is missing is empty."""

_ATTEMPTS = 3


@dataclass(frozen=True)
class Merge:
    changes: FormValues
    """What the person changed, and is not yet so."""
    clashes: FormValues
    """The other value of each of those that changed meanwhile, too."""


class Clashed(Conflict):
    """Nothing was saved, because two people changed one field."""

    latest: Asset
    clashes: FormValues
    values: FormValues
    """For the form: the person's own changes, and the latest value of every other field."""


def merge(opened: FormValues | None, typed: FormValues, latest: FormValues) -> Merge:
    """Compare a form with what it showed, and with what is stored now.

    A field that is not in `typed` is left alone. If what it showed is unknown, any difference
    is a clash.
    """
    differing = {name: value for name, value in typed.items() if value != latest.get(name, "")}
    if opened is None:
        return Merge(differing, {name: latest.get(name, "") for name in differing})
    changes = {name: value for name, value in differing.items() if value != opened.get(name, "")}
    contested = [name for name in changes if latest.get(name, "") != opened.get(name, "")]
    return Merge(changes, {name: latest.get(name, "") for name in contested})


async def save_changes(
    ctx: Context,
    asset: str,
    opened_at: str,
    typed: FormValues,
    values_of: Callable[[Asset], FormValues],
    write: Callable[[FormValues, Asset], Awaitable[object]],
) -> bool:
    """Write what was changed since the revision `opened_at`, and say whether anything was.

    `write` gets the changes and the latest asset, whose revision it must expect.
    """
    try:
        opened = values_of(await _read(ctx, asset, opened_at)) if opened_at else None
    except NotFound:  # That revision was erased.
        opened = None
    for attempts_left in reversed(range(_ATTEMPTS)):
        latest = await _read(ctx, asset)
        stored = values_of(latest)
        merged = merge(opened, typed, stored)
        if merged.clashes:
            clashed = Clashed(
                "{writer} changed this while you were editing.", writer=ctx.writer(latest.author)
            )
            clashed.latest, clashed.clashes = latest, merged.clashes
            clashed.values = {**stored, **merged.changes}
            raise clashed
        if not merged.changes:
            break
        try:
            await write(merged.changes, latest)
            return True
        except Conflict:
            if not attempts_left:
                raise
    # A form that is sent again finds its changes already there.
    return opened is not None and bool(merge(opened, typed, opened).changes)


async def _read(ctx: Context, asset: str, revision: str | None = None) -> Asset:
    return await ctx.run(checked(ReadRevision, {"asset": asset, "revision": revision}))
