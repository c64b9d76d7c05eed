"""Notion's Markdown and CSV export. Each page's and database's name ends in its id."""

import csv
import re
from collections.abc import Iterable
from io import StringIO
from itertools import chain, repeat, takewhile

from center.errors import Invalid
from center.transfer.sources.note import Note, dates_of, targets_of
from center.transfer.sources.reading import Reading, names_of

NAME = re.compile(r"(?:.*/)?([^/]*?) ?(?<![^ /])([0-9a-f]{32})(_all)?\.(md|csv)", re.IGNORECASE)
_PROPERTY = re.compile(r"([^:\n]{1,80}): (.*)")


def keys_of(paths: Iterable[str]) -> dict[str, str]:
    """Give files their import keys.

    A page and its attachments keep their keys when it is renamed, moved or exported again.
    """
    keys, folders, others = {}, {}, []
    for path in paths:
        if named := NAME.fullmatch(path):
            keys[path] = f"notion:{named[2].lower()}"
            # The page's folder has its name, with or without the id.
            folders[path[: named.end(1)]] = folders[path[: named.end(2)]] = keys[path]
        else:
            others.append(path)
    for path in others:
        folder, _, name = path.rpartition("/")
        if folder in folders:
            keys[path] = f"{folders[folder]}/{name}"
    return keys


def read_page(path: str, name: str, text: str, reading: Reading) -> Note:
    title, body = name, text.strip("\n")
    if body.startswith("# "):  # The file's name is cut short, and has lost its punctuation.
        title, _, body = body[2:].partition("\n")
    body = body.lstrip("\n").rstrip()
    paragraphs = takewhile(_PROPERTY.match, body.split("\n\n"))
    lines = (_PROPERTY.fullmatch(line) for each in paragraphs for line in each.split("\n"))
    properties = {line[1].lower(): line[2] for line in lines if line}
    note = Note(title.strip()[:1024] or "Untitled", body, names_of(properties.get("tags")))
    note.created_at, note.updated_at = dates_of(path, properties, reading)
    # A relation is written as `Title (Title%20id.md)`, which is no Markdown link.
    note.targets = targets_of(body) + re.findall(r"[0-9a-f]{32}(?=\.md\b)", body)
    return note


def read_database(name: str, text: str) -> Note:
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # A spreadsheet's own.
    try:
        table = csv.reader(StringIO(text), delimiter=separator, strict=True)
        header, *rows = [row for row in table if row] or [[]]
    except csv.Error as error:
        raise Invalid("It is not valid CSV: {reason}.", reason=error) from None
    header = [name[:80] for name in header]  # Every row repeats it.
    cells = (zip(chain(header, repeat("…")), row, strict=False) for row in rows)
    lines = ("; ".join(f"{k}: {v.strip()}" for k, v in row if v.strip()) for row in cells)
    return Note(name or "Untitled", "\n".join(f"- {line}" for line in lines if line))
