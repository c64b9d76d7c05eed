"""Runs an import in batches, and adds up what came of them. The caller does the sending."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from center.transfer.operations import Import, Imported
from center.transfer.record import TEXT_OF, Record
from center.transfer.sources.reading import Reading

# Small enough that each request is answered soon.
_RECORDS, _PARTS, _BYTES = 500, 50, 4 * 1024 * 1024
MAX_EXAMPLES = 10


@dataclass
class ImportRun:
    """One source on its way into a vault: send each of `requests`, and `add` its reply."""

    file_name: str
    reading: Reading
    dry_run: bool
    counts: Counter[str] = field(default_factory=Counter)
    examples: list[tuple[str, str]] = field(default_factory=list)
    """The label and result of the first few records that were added or revised."""
    written: list[str] = field(default_factory=list)
    """The batches that `take_back` takes."""
    make_searchable: bool = False

    @property
    def done(self) -> int:
        return self.counts.total()

    @property
    def total(self) -> int:
        return len(self.reading.records)

    def requests(self, project: str, private: bool) -> list[Import]:
        records = self.reading.records.values()
        source = self.reading.name[:1024]
        options = self.dry_run, project, private, source, self.make_searchable
        return [Import(batch, *options) for batch in batches(records)]

    def add(self, request: Import, reply: Imported) -> None:
        self.written += filter(None, [reply.batch])
        for record, outcome in zip(request.records, reply.outcomes, strict=True):
            self.counts[outcome.result] += 1
            label = (record.title or record.part or record.body)[:200]
            if outcome.result == "skipped":
                self.reading.skip(label, outcome.why)
            elif outcome.result != "unchanged" and len(self.examples) < MAX_EXAMPLES:
                self.examples.append((label, outcome.result))


def batches(records: Iterable[Record]) -> Iterator[tuple[Record, ...]]:
    """Cut records into batches, with types before their cards and personas before theirs."""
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
    # A text goes before its file, or the file would count as one that was stored earlier.
    return (0 if record.part or (record.key or "").startswith(TEXT_OF) else 1), 0
