"""One memory a line, as copied from an assistant."""

import re
from hashlib import sha256
from unicodedata import normalize

from center.messages import Phrase
from center.transfer.sources.reading import Reading, time_of

_HEADING = re.compile(r"#{1,6}\s+(.*)|\*\*([^*]+)\*\*:?")
_BULLET = re.compile(r"(?:[-*+–—]|\d{1,5}[.)])(?:\s+|$)|[•◦▪·]\s*")
_DAY = r"\d{4}-\d\d-\d\d"
_DATED = re.compile(
    rf"\**(?:\[(?P<bracketed>[^\]]{{1,40}})\]|(?P<bare>{_DAY})(?=\**\s*[-–—:]\s+(?!{_DAY})))\**"
    r"(?P<dash>[.-]|\s*+(?:[–—:]|[.-](?!\S)))?+\s*+(?P<text>.+)"
)
_RULE = re.compile(r"```\w*|[-*_=\s]{3,}")
_UNDATED = ("unknown", "no date", "undated", "date unknown", "n/a")
_SAMPLED_LINES = 500


def is_only_a_list(text: str) -> bool:
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    forms = (_HEADING.fullmatch, _BULLET.match, _DATED.match, _RULE.fullmatch)
    return "[[" not in text and all(any(form(line) for form in forms) for line in lines)


def sampled_keys(text: str) -> list[str]:
    """Give the keys that a text's first lines have as a list."""
    read("\n".join(text.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]), reading := Reading(""))
    return list(reading.records)


def read(text: str, reading: Reading) -> None:
    heading, heading_at, unused = "", 0, set[int]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or _RULE.fullmatch(line):
            continue
        if found := _HEADING.fullmatch(line):
            heading = (found[1] or found[2] or "").strip("*:# ")
            unused.add(heading_at := number)
            continue
        unused.discard(heading_at)
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        where, time = f"line {number}", None
        if dated := _DATED.fullmatch(line):
            date = dated["bracketed"] or dated["bare"]
            time = time_of(date)
            if time is not None or date.lower() in _UNDATED:
                line = dated["text"]
            elif dated["dash"] and date[0].isdigit():
                reading.time(where, date)
        # Copying the same list again can change its spaces, and how its accents are spelled.
        plain = " ".join(normalize("NFC", line).split())
        reading.add(
            where,
            key=f"list:{sha256(plain.encode()).hexdigest()}",
            body=line,
            source="list",
            tags=[heading[:1024]] if heading else None,
            created_at=time,
        )
    for number in sorted(unused):
        reading.skip(
            f"line {number}", Phrase("It reads as a heading, and has no line under it to tag.")
        )
