"""Cuts long work into portions, so that an operation can pause between them."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from sqlalchemy import ColumnElement, func, select

from center.pace import Pace
from center.store.step_size import PORTION_ASSETS, PORTION_BYTES
from center.store.tables import revisions
from center.vault.ledger import STAMPS, Ledger
from center.vault.revision import RevisionStamp
from center.vault.vault import Vault

Item = TypeVar("Item")

_ROW_BYTES = 4096  # A row takes about as long as this many bytes of content do.
_STAMPS_AT_ONCE = 500
WEIGHT = (
    func.coalesce(func.length(revisions.c.sealed), 0)
    + func.coalesce(func.length(revisions.c.sealed_bytes), 0)
    + _ROW_BYTES
)
"""How much work one revision is, in bytes."""


def within_bytes(weighed: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Group items, in order, so that a group of several weighs at most a portion's bytes."""
    group, total = list[Item](), 0
    for item, weight in weighed:
        if group and total + weight > PORTION_BYTES:
            yield group
            group, total = [], 0
        group.append(item)
        total += weight
    if group:
        yield group


async def portions(
    vault: Vault, ids: Sequence[str], incoming: Mapping[str, int] | None = None
) -> AsyncIterator[list[str]]:
    """Give these ids a few at a time, with a pause before each portion.

    An asset weighs as much as its history, and the bytes that are `incoming` for it.
    """
    weighing = select(revisions.c.asset, func.sum(WEIGHT)).group_by(revisions.c.asset)
    for start in range(0, len(ids), PORTION_ASSETS):
        some = ids[start : start + PORTION_ASSETS]
        # An import can name NUL, which PostgreSQL refuses.
        named = revisions.c.asset.in_([asset for asset in some if "\0" not in asset])
        query = weighing.where(revisions.c.vault == vault.storage.vault, named)
        stored = {row[0]: int(row[1]) for row in await vault.storage.sql.execute(query)}
        weights = (stored.get(asset, 0) + (incoming or {}).get(asset, 0) for asset in some)
        for portion in within_bytes(zip(some, weights, strict=True)):
            await vault.steps.pause()
            yield portion


async def many_stamps(ledger: Ledger, *which: ColumnElement[bool]) -> list[RevisionStamp]:
    """Read any number of stamps, oldest first, without holding up the event loop."""
    sequence, found, pace = revisions.c.sequence, list[RevisionStamp](), Pace()
    # Asked first, so that a few recent revisions are found by their time and not by a scan.
    bounds = select(func.min(sequence), func.max(sequence))
    bounds = bounds.where(revisions.c.vault == ledger.vault, *which)
    first, last = (await ledger.sql.execute(bounds)).one()
    while first is not None and first <= last:
        page = STAMPS.where(*which, sequence.between(first, last)).order_by(sequence)
        rows = await ledger.sql.execute(page.limit(_STAMPS_AT_ONCE), {"vault": ledger.vault})
        found += map(RevisionStamp.of, rows)
        first = found[-1].sequence + 1
        await pace.rest_if_due()
    return found


async def stamps_within(ledger: Ledger, spans: Iterable[range]) -> list[RevisionStamp]:
    """Read the stamps with these sequences, a page at a time."""
    found, pace = list[RevisionStamp](), Pace()
    for span in spans:
        for start in span[::_STAMPS_AT_ONCE]:
            last = min(start + _STAMPS_AT_ONCE, span.stop) - 1
            found += await ledger.stamps(revisions.c.sequence.between(start, last))
            await pace.rest_if_due()
    return found
