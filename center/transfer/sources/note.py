"""One Markdown note, as Obsidian, Logseq, Basic Memory and Claude Code write it."""

import re
from dataclasses import dataclass, field

from center.errors import Invalid
from center.markdown import tags_and_links
from center.messages import Phrase
from center.transfer import property_list
from center.transfer.sources import front_matter, logseq, property_names
from center.transfer.sources.reading import Item, Reading, item_of, names_of, notes_of, time_of
from center.transfer.sources.written_dates import ZONE_NAME, written_time

_TAGS_PROPERTY = re.compile(r"^tags?:.*(?:\n[ \t-].*)*", re.IGNORECASE | re.MULTILINE)
_ALIASES = ("aliases", "alias")
_RANGE_MARK = "→"
_RANGE_ZONE = re.compile(r"(\([A-Z]{3,5}[-+\u2212\d:]{0,6}\))\s*$")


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
    blocks, prose = front_matter.split_all(text)
    if not blocks and front_matter.split(text)[0].strip():
        reason = Phrase("Its front matter is not a list of properties.")
        reading.warn(path, Phrase("{reason} It was kept as text.", reason=reason))
    layers = [_properties_of(path, block, reading) for block in blocks]
    page_lines, prose = logseq.split(prose)
    layers.append(logseq.properties_of(page_lines))
    written = "\n".join(filter(None, (each.strip("\n") for each in (*blocks, page_lines))))
    # A later block is the author's own, under one that a tool added.
    properties = {k: v for layer in layers for k, v in layer.items() if v not in (None, "", [])}
    name = path.rpartition("/")[2].rpartition(".")[0]

    note = Note(_scalar(properties, "title") or logseq.page_name(path, name), "")
    note.permalink, note.category = _scalar(properties, "permalink"), _scalar(properties, "type")
    note.private = front_matter.says_private(text) or logseq.says_private(text)
    note.created_at, note.updated_at = dates_of(path, properties, reading)
    if name[4:5] in ("-", "_"):
        note.created_at = note.created_at or time_of(name[:10].replace("_", "-"))
    aliases = [each for layer in layers for key in _ALIASES for each in names_of(layer.get(key))]
    note.aliases = names_of([*aliases, *logseq.journal_names(name)])

    inline_tags, links = tags_and_links(prose)
    # YAML takes `tags: #tea` for a comment.
    commented, _ = tags_and_links(_one_line(" ".join(_TAGS_PROPERTY.findall(written))))
    listed = (tag for layer in layers for tag in _listed_tags(layer))
    note.tags = names_of([*listed, *commented, *inline_tags])
    note.targets = [logseq.unbracketed(each) for each in (*targets_of(_one_line(written)), *links)]
    note.body = property_list.joined(prose, _listing(note, properties, written))
    return note


def dates_of(path: str, properties: Item, reading: Reading) -> tuple[int | None, int | None]:
    """Read when a note was made and last changed. A range counts from its start."""

    def first_time(names: tuple[str, ...]) -> int | None:
        values = [properties[name] for name in names if properties.get(name)]
        times = (time for time in map(_time, values) if time is not None)
        time = next(times, None)
        if values and _time(values[0]) is None:
            reading.time(path, values[0])  # It warns.
        return time

    created = first_time(property_names.CREATED + property_names.DATE)
    return created, first_time(property_names.UPDATED)


def taken_dates(note: Note, properties: Item) -> list[str]:
    """Name the properties that say no more than the note's own two dates do."""
    kinds = ((property_names.CREATED, note.created_at), (property_names.UPDATED, note.updated_at))
    return [
        name
        for names, time in kinds
        for name in names
        if time
        and _time(properties.get(name)) == time
        and _RANGE_MARK not in properties[name]
        and not ZONE_NAME.search(properties[name])
    ]


def targets_of(text: str) -> list[str]:
    return tags_and_links(text)[1]


def _time(value: object) -> int | None:
    if not isinstance(value, str):
        return time_of(value)
    start, _, end = value.partition(_RANGE_MARK)
    start = logseq.unbracketed(start.strip())
    if (zone := _RANGE_ZONE.search(end)) and ":" in start and not start.endswith(")"):
        start += f" {zone[1]}"
    return time_of(start) or written_time(start)


def _properties_of(path: str, block: str, reading: Reading) -> Item:
    try:
        properties = item_of(front_matter.parse(block))
    except Invalid as error:
        reading.warn(path, Phrase("{reason} It was read line by line.", reason=error))
        properties = item_of(front_matter.salvage(block))
    if nested := item_of(properties.get("metadata")):
        del properties["metadata"]
    return nested | {k: v for k, v in properties.items() if v or k not in nested}


def _listed_tags(properties: Item) -> list[str]:
    tags = []
    for value in map(properties.get, property_names.TAGS):
        if isinstance(value, str) and "," not in value and "[[" not in value:
            value = value.split()
        tags += names_of(value)
    return [tag.strip('[]"').removeprefix("#") for tag in tags]


def _listing(note: Note, properties: Item, written: str) -> str:
    """Write out the properties that have no field. They are often all that a note says."""
    shown = {k: ", ".join(filter(None, v)) if _is_texts(v) else v for k, v in properties.items()}
    fields = [name for name in ("title", "permalink", "type") if _scalar(properties, name)]
    fields += taken_dates(note, properties)
    if str(properties.get("private")).lower() in ("true", "false", "yes", "no"):
        fields.append("private")
    listing = notes_of(shown, *fields, *_ALIASES, *property_names.TAGS, as_written=True)
    # YAML drops what follows a `#`, and all but the last of a repeated key.
    values = re.sub(r"(?m)^\s*+[\w -]{1,80}:", "", written)
    kept = (listing, "null", *note.tags, *note.aliases, *(properties[k][:1024] for k in fields))
    return listing if _words(values) <= _words(" ".join((*kept, *properties))) else written


def _one_line(lines: str) -> str:
    """Join properties, whose indentation Markdown would take for code."""
    return " ".join(lines.split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _scalar(properties: Item, name: str) -> str:
    value = properties.get(name)
    return value.strip()[:1024] if isinstance(value, str) else ""


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str | None) for each in value)
