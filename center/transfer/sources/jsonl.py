"""Our own export: a first line that names it, a record a line, and a last line with the count."""

from collections.abc import Iterable, Iterator

import msgspec

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.record import Record
from center.transfer.sources.reading import Reading, item_of

MARK = "memories_export"
_FIRST_LINE = msgspec.json.encode({MARK: 1}) + b"\n"


def lines_of(records: Iterable[Record]) -> Iterator[bytes]:
    yield _FIRST_LINE
    count = 0
    for record in records:
        yield msgspec.json.encode(record) + b"\n"
        count += 1
    yield msgspec.json.encode({"end": count}) + b"\n"


def starts_own(data: bytes) -> bool:
    """Whether this starts exactly as `lines_of` does."""
    return data.startswith(_FIRST_LINE)


def read(document: object, reading: Reading) -> None:
    lines = document if isinstance(document, list) and document else [document]
    if item_of(lines[0]).get(MARK) != 1:
        raise Invalid("It does not start as an export of this version of Memories does.")
    if "end" not in item_of(lines[-1]):
        raise Invalid("It is cut short: its last line is missing. Export again.")
    for where, item in reading.items(lines[1:-1], "record"):
        # What changed while the export ran is in it twice, the current version last.
        reading.records.pop(str(item.get("id")), None)
        reading.add(where, **item)
    if (count := item_of(lines[-1])["end"]) != len(lines) - 2:
        reading.warn(
            "last line",
            Phrase(
                "{exported} records were exported, and {here} are here.",
                exported=str(count),
                here=len(lines) - 2,
            ),
        )
