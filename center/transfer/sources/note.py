"""One Markdown note, as Obsidian and Basic Memory write it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.sources import front_matter
from center.transfer.sources.reading import Item, Reading, item_of, names_of, notes_of, time_of

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_TAG = re.compile(r"(?<!\S)#([\w/-]+)")
_TAGS_PROPERTY = re.compile(r"^tags?:.*(?:\n[ \t-].*)*", re.IGNORECASE | re.MULTILINE)
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]++)[^\[\]\n]{0,500}\]\]")
_LINK = re.compile(r"\]\((?:<([^<>\n]{1,2000})>|((?:[^()\s]|\([^()\s]{0,200}\)){1,2000}))[ )]")
_CREATED = ("created", "created_at", "date created", "created time", "date")
_UPDATED = ("updated", "updated_at", "modified", "date modified", "last edited time")


@dataclass(slots=True)
class Note:
    title: str
    body: str
    tags: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    permalink: str = ""
    category: str = ""
    private: bool = False
    created_at: int | None = None
    updated_at: int | None = None
    targets: list[str] = field(default_factory=list)
    """What it links to, as written."""


def read(path: str, text: str, reading: Reading) -> Note:
    block, body = front_matter.split(text)
    try:
        properties = item_of(front_matter.parse(block)) if block else {}
    except Invalid as error:
        reading.warn(path, Phrase("{reason} It was kept as text.", reason=error))
        properties, body = {}, text
    name = path.rpartition("/")[2].rpartition(".")[0]
    note = Note(_scalar(properties, "title") or name, "")
    note.aliases = names_of(properties.get("aliases") or properties.get("alias"))
    note.permalink, note.category = _scalar(properties, "permalink"), _scalar(properties, "type")
    note.private = front_matter.says_private(text)
    note.created_at, note.updated_at = dates_of(path, properties, reading)
    note.created_at = note.created_at or (time_of(name[:10]) if name[4:5] == "-" else None)
    # The other properties are often all that a note says, so they stay where a search finds them.
    shown = {k: ", ".join(v) if _is_texts(v) else v for k, v in properties.items()}
    used = ("title", "tags", "tag", "aliases", "alias", "permalink")
    listing = notes_of(shown, *used, as_written=True)
    prose = _CODE.sub(" ", body)
    tags = properties.get("tags") or properties.get("tag")
    listed = names_of(
        re.sub(r"\s+", ",", tags) if isinstance(tags, str) and "," not in tags else tags
    )
    tagged = " ".join((*_TAGS_PROPERTY.findall(block), prose))
    inline = (tag for tag in _TAG.findall(tagged) if not tag.isdigit())
    note.tags = names_of([tag.removeprefix("#") for tag in (*listed, *inline)])
    # YAML drops what follows a `#`, and all but the last of a repeated key.
    kept = (listing, note.title, note.permalink, *note.tags, *note.aliases, *properties)
    if body != text and not _words(block) <= _words(" ".join(kept)):
        listing = block.rstrip()
    note.body = f"{listing}\n\n{body.lstrip(chr(10))}".lstrip("\n").rstrip()
    note.targets = targets_of(f"{block}\n{prose}")
    return note


def dates_of(path: str, properties: Item, reading: Reading) -> tuple[int | None, int | None]:
    created, updated = (
        reading.time(path, next((properties[k] for k in names if properties.get(k)), None))
        for names in (_CREATED, _UPDATED)
    )
    return created, updated


def targets_of(text: str) -> list[str]:
    urls = (bracketed or bare for bracketed, bare in _LINK.findall(text))
    local = (unquote(url.partition("#")[0]) for url in urls if "://" not in url)
    return [*(name.rstrip("\\").strip() for name in _WIKI_LINK.findall(text)), *local]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _scalar(properties: Item, name: str) -> str:
    value = properties.get(name)
    return value.strip()[:1024] if isinstance(value, str) else ""


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
