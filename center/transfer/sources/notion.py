"""Notion's Markdown and CSV export. Each page's and database's name ends in its id."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from io import StringIO
from itertools import chain, repeat, takewhile
from unicodedata import normalize

from center.errors import Invalid
from center.transfer import property_list
from center.transfer.loose_files import loose_key
from center.transfer.sources import front_matter, property_names
from center.transfer.sources.note import Note, dates_of, taken_dates, targets_of
from center.transfer.sources.reading import Reading, names_of
from center.transfer.sources.tree import File

NAME = re.compile(r"(?:.*/)?([^/]*?)\s?(?<![^\s/])([0-9a-f]{32})(_all)?\.(md|csv)", re.IGNORECASE)
_HTML_PAGE = re.compile(r"\s[0-9a-f]{32}\.html?\Z", re.IGNORECASE)
_PROPERTY = re.compile(r"([^\s:#>*`|!\[<-][^:\n]{0,79}?)\s?(?::\s|\uff1a)(.*)")


def refuse_html(paths: Collection[str]) -> None:
    """Refuse an export as HTML, which would come in without its properties, ids and links."""
    pages = sum(bool(_HTML_PAGE.search(path)) for path in paths)
    if pages > sum(path.lower().endswith((".md", ".markdown")) for path in paths):
        raise Invalid("It is a Notion export in HTML. In Notion, export again as Markdown & CSV.")


def is_export(notes: Collection[str]) -> bool:
    """Whether most of these are Notion's pages. A page may have a Markdown file attached."""
    return sum(bool(NAME.fullmatch(path)) for path in notes) * 2 > len(notes)


def loose_keys(attachments: Iterable[str], files: Mapping[str, File]) -> dict[str, str]:
    """Key attachments by name and content, for those in no page's folder.

    All else that names them is the export's folder, which is different each time.
    """
    return {path: loose_key(path.rpartition("/")[2], files[path].data) for path in attachments}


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
    if re.match(r"#[^\S\n]", body):  # The file's name is cut short, and has lost its punctuation.
        title, _, body = body[2:].partition("\n")
    body = body.lstrip("\n").rstrip()
    lines, prose = _split(body)
    properties = {
        _name(line): found[2].strip() for line in lines if (found := _PROPERTY.match(line))
    }
    tags = [tag for name in property_names.TAGS for tag in names_of(properties.get(name))]
    note = Note(title.strip()[:1024] or "Untitled", "", names_of(tags))
    note.private = front_matter.has_private_line("\n".join(lines))
    note.created_at, note.updated_at = dates_of(path, properties, reading)
    taken = (*property_names.TAGS, *taken_dates(note, properties))
    names = Counter(map(_name, lines))
    listing = (line for line in lines if _name(line) not in taken or names[_name(line)] > 1)
    note.body = property_list.joined(prose, "\n".join(listing))
    # A relation is written as `Title (Title%20id.md)`, which is no Markdown link.
    note.targets = targets_of(body) + re.findall(r"[0-9a-f]{32}(?=\.md\b)", body)
    return note


def _split(body: str) -> tuple[list[str], str]:
    """Take the lines of properties off a page's text. A lone `Note: …` is part of the text."""
    paragraphs = body.split("\n\n")
    count = 0
    for number, paragraph in enumerate(takewhile(_PROPERTY.match, paragraphs), 1):
        names = list(filter(None, map(_name, paragraph.split("\n"))))
        if property_names.ALL.intersection(names) or (number == 1 and len(names) > 1):
            count = number
    return "\n".join(paragraphs[:count]).splitlines(), "\n\n".join(paragraphs[count:])


def _name(line: str) -> str:
    found = _PROPERTY.match(line)
    return " ".join(normalize("NFC", found[1]).lower().split()) if found else ""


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
