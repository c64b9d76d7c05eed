"""What Logseq adds to Markdown: `name:: value` lines, and its way of naming files."""

import re
from contextlib import suppress
from datetime import date
from urllib.parse import unquote

from center.transfer.sources import front_matter
from center.transfer.sources.reading import Item

_LINE = r"([\w.-]{1,80})::(?:[^\S\n]+(.*))?$"
_PROPERTY = re.compile(rf"^[^\S\n]*+(?:-[^\S\n])?{_LINE}", re.MULTILINE)
_PAGE_PROPERTIES = re.compile(rf"\s*+(?:-[^\S\n])?{_LINE}(?:\n\s*+{_LINE}){{0,1000}}", re.MULTILINE)
_LIST_ITEM = re.compile(r"#?\[\[([^\[\]]+)\]\]|#([^\s,\uff0c]+)|([^\s,\uff0c][^,\uff0c\[]*)")
_LISTS = ("tags", "alias")
_ENCODED = re.compile(r"(?:^|/)pages/|%(?:2[23AF]|3[ACEF]|[57]C)", re.IGNORECASE)
_JOURNAL = re.compile(r"\d{4}_\d\d_\d\d")


def split(text: str) -> tuple[str, str]:
    """The lines of the page's properties, and the text after them."""
    found = _PAGE_PROPERTIES.match(text)
    if not found:
        return "", text
    lines = _PROPERTY.findall(found[0].replace("\xa0", " "))
    return "\n".join(f"{name}: {value.strip()}" for name, value in lines), text[found.end() :]


def properties_of(lines: str) -> Item:
    pairs = (line.partition(": ") for line in lines.split("\n") if line)
    written = {name.lower(): value for name, _, value in pairs}
    lists = {
        name: ["".join(parts).strip() for parts in _LIST_ITEM.findall(written[name])]
        for name in _LISTS
        if name in written
    }
    return written | lists


def says_private(text: str) -> bool:
    """Whether the page or any of its blocks is marked private."""
    lines = (f"{name}: {value}" for name, value in _PROPERTY.findall(text))
    return front_matter.has_private_line("\n".join(lines))


def is_page(stem: str, text: str) -> bool:
    """Whether a lone file shows, by its name or by a property, that it is Logseq's."""
    return bool(_JOURNAL.fullmatch(stem) or "___" in stem or _PROPERTY.search(text))


def page_name(path: str, stem: str) -> str:
    """Undo the spelling of characters that a file's name cannot have."""
    name = re.sub(r"(?<=[^_])___(?=[^_])", "/", stem)
    with suppress(UnicodeError):
        return unquote(name, errors="strict") if _ENCODED.search(path) else name
    return name


def journal_names(stem: str) -> list[str]:
    """The name that links give a journal's day, unless the graph sets another form."""
    with suppress(ValueError):
        if _JOURNAL.fullmatch(stem):
            day = date.fromisoformat(stem.replace("_", "-"))
            endings = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
            return [f"{day:%b} {day.day}{endings.get(day.day, 'th')}, {day.year}"]
    return []


def unbracketed(name: str) -> str:
    return name[2:-2] if name.startswith("[[") and name.endswith("]]") else name
