"""What every source produces, and the conversions that they share."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from center import wire
from center.errors import Invalid, Malformed
from center.messages import KeyedError, Phrase
from center.transfer.keyed_text import KeyedText
from center.transfer.record import Record
from center.vault.content import MAX_BODY_BYTES

Item = dict[str, Any]
"""An object of another program's JSON, with its keys in lower case."""
Why = str | Phrase | KeyedError
_DAYS = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y", "%Y/%m/%d")
_DATE_FORMS = [day + hour for day in _DAYS for hour in (" %I:%M %p", " %H:%M", "")]
_ZONED = re.compile(r"(.{1,40}) \((?:GMT|UTC)(?:([+-])(\d\d?)(?::(\d\d))?)?\)")
_MAX_RECORD_BYTES = 24 * 1024 * 1024 - 16 * 1024
_MAX_NOTES = 65536
_LATEST = 253402300799


class Remark(msgspec.Struct, frozen=True):
    item: str
    why: str
    keyed: KeyedText | None = None

    @classmethod
    def of(cls, item: str, why: Why) -> "Remark":
        return cls(item, why) if isinstance(why, str) else cls(item, str(why), KeyedText.of(why))

    @property
    def phrase(self) -> Phrase:
        """`why`, for translating. A vault's reason is only text, which for most is the key."""
        return (self.keyed or KeyedText(self.why)).phrase()


@dataclass
class Reading:
    name: str
    """Tells this source from others, where its items have no ids of their own."""
    format: str = ""
    records: dict[str, Record] = field(default_factory=dict)
    """By key or id."""
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    list_keys: list[str] = field(default_factory=list)
    """Some of its lines' keys, if it is a lone file that earlier releases read as a list."""

    def add(self, where: str, /, **fields: object) -> None:
        """Add an item as a record.

        An item that a vault would refuse is skipped, so that it cannot fail its batch.
        """
        if isinstance(notes := fields.get("notes"), str) and len(notes) > _MAX_NOTES:
            self.warn(
                where,
                Phrase(
                    "Only the first {limit:,} characters of its metadata were kept.",
                    limit=_MAX_NOTES,
                ),
            )
            fields["notes"] = notes[:_MAX_NOTES]
        try:
            record = wire.convert({k: v for k, v in fields.items() if v is not None}, Record)
            size = len(msgspec.json.encode(record))
        except (Invalid, Malformed) as error:
            return self.skip(where, error)
        except TypeError as error:  # YAML has keys that JSON has not.
            return self.skip(where, str(error))
        if not (identity := record.id or record.key) or (record.id and record.key):
            return self.skip(where, Phrase("It needs either an id or a key."))
        if not (record.part or record.title.strip() or record.body.strip()):
            return self.skip(where, Phrase("It has no text."))
        if record.kind != "file" and len(record.body.encode()) > MAX_BODY_BYTES:
            return self.skip(where, Phrase("It is larger than 16 MiB."))
        if size > _MAX_RECORD_BYTES:
            return self.skip(where, Phrase("As JSON, it is larger than a request's 24 MiB."))
        if identity in self.records:
            return self.skip(where, Phrase("It repeats an earlier item."))
        self.records[identity] = record
        return None

    def skip(self, where: str, why: Why) -> None:
        self.skipped.append(Remark.of(where, why))

    def warn(self, where: str, why: Why) -> None:
        self.warnings.append(Remark.of(where, why))

    def items(self, values: object, label: str) -> Iterator[tuple[str, Item]]:
        if not isinstance(values, list):
            raise Invalid(
                "It has no list of {label} items, as the format {format} does.",
                label=label,
                format=self.format,
            )
        for number, value in enumerate(values, 1):
            if isinstance(value, dict):
                yield f"{label} {number}", item_of(value)
            else:
                self.skip(f"{label} {number}", Phrase("It is not an object."))

    def time(self, where: str, value: object) -> int | None:
        if value in (None, ""):
            return None
        if (time := time_of(value)) is None:
            shown = repr(str(value)[:40])
            self.warn(
                where,
                Phrase("Its date {date} was not used. Write YYYY-MM-DD, from 1970 on.", date=shown),
            )
        return time


def item_of(value: object) -> Item:
    return {str(k).lower(): v for k, v in value.items()} if isinstance(value, dict) else {}


def text_of(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeError:
        raise Invalid("It is not UTF-8 text. If it is text, save it again as UTF-8.") from None
    if "\0" in text:
        raise Invalid(
            "It holds NUL bytes, as binary and UTF-16 files do. "
            "If it is text, save it again as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def names_of(value: object) -> list[str]:
    """Read distinct names from a list, or from one string with commas."""
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    names = (str(part).strip() for part in parts if isinstance(part, str | int | float))
    return list(dict.fromkeys(name for name in names if name))


def time_of(value: object) -> int | None:
    """Read a date or a time as Unix seconds, or return None.

    A time without a zone is taken as UTC. Day and month are never guessed apart.
    """
    is_packed_day = isinstance(value, int) and 1970_01_01 <= value <= 9999_12_31
    seconds = _seconds(str(value).strip()) if isinstance(value, str) or is_packed_day else value
    if not isinstance(seconds, int | float) or isinstance(seconds, bool):
        return None
    seconds = seconds / 1000 if _LATEST < seconds < _LATEST * 1000 else seconds
    return int(seconds) if 0 <= seconds <= _LATEST else None


def _seconds(text: str) -> float | None:
    if (zoned := _ZONED.fullmatch(text)) and (local := _seconds(zoned[1])) is not None:
        offset = int(zoned[3] or 0) * 3600 + int(zoned[4] or 0) * 60
        return local + offset if zoned[2] == "-" else local - offset
    with suppress(ValueError):
        if len(text.partition(".")[0]) in (9, 10, 13):
            return float(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    for form in _DATE_FORMS if re.search(r"\d{4}", text) else ():  # Trying them all is slow.
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC).timestamp()
    return None


def notes_of(metadata: Item, *used: str, as_written: bool = False) -> str:
    """Write out the metadata that has no field of its own, one line each."""
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in (metadata.items() if as_written else sorted(metadata.items()))
        if name not in used and value not in (None, "", [], {})
    )
