"""Cuts records into the batches that `import` takes."""

from collections.abc import Iterable, Iterator

import msgspec

from center.transfer.record import Record

# Small enough that other writers never wait long for their turn.
_RECORDS, _PARTS, _BYTES = 500, 50, 4 * 1024 * 1024


def batches(records: Iterable[Record]) -> Iterator[tuple[Record, ...]]:
    """Types come before their cards, and personas before what they hold."""
    batch: list[Record] = []
    size = 0
    for record in sorted(records, key=_turn):
        length = len(msgspec.json.encode(record))
        if batch and (
            size + length > _BYTES or len(batch) >= (_PARTS if record.part else _RECORDS)
        ):
            yield tuple(batch)
            batch, size = [], 0
        batch.append(record)
        size += length
    if batch:
        yield tuple(batch)


def _turn(record: Record) -> tuple[int, int]:
    if record.holder:
        return 2, record.created_at or 0
    return (0 if record.part else 1), 0
