"""Our own export as a folder: a note for each record, with its fields as front matter."""

import base64
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from unicodedata import normalize

import msgspec
import yaml

from center.errors import Invalid
from center.transfer.record import Record
from center.transfer.sources import front_matter
from center.transfer.sources.jsonl import MARK
from center.transfer.sources.reading import Reading, item_of, time_of
from center.transfer.sources.tree import File
from center.vault.content import Content

_UNSAFE = re.compile(r'[\s<>:"/\\|?*#^\[\]]+')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)\s*(\.|$)", re.IGNORECASE)
_MARKED = re.compile(rf"^{MARK}: 1[ \t]*$", re.IGNORECASE | re.MULTILINE)
_DATES = {
    "created_at": "created",
    "updated_at": "updated",
    "written_at": "written",
    "superseded_at": "superseded",
    "expires": "expires",
}


class Namer:
    """Paths that every file system takes, and that differ even where case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def path(self, folder: str, title: str, suffix: str) -> str:
        shown = "".join(char if char.isprintable() else " " for char in normalize("NFC", title))
        stem = _UNSAFE.sub(" ", shown).encode()[:120].decode(errors="ignore").strip(". ")
        stem = f"_{stem}" if _RESERVED.match(stem) else stem or "Untitled"
        first = path = f"{folder}{stem}{suffix}"
        while path.casefold() in self._taken:
            count = self._counts[first.casefold()] = self._counts.get(first.casefold(), 1) + 1
            path = f"{folder}{stem} {count}{suffix}"
        self._taken.add(path.casefold())
        return path


def files_of(record: Record, namer: Namer) -> Iterator[tuple[str, bytes]]:
    fields = {MARK: 1, **msgspec.json.decode(msgspec.json.encode(record))}
    for name, shown in _DATES.items():
        if name in fields:
            fields[shown] = datetime.fromtimestamp(fields.pop(name), UTC)
    folder, title, body = "", Content(record.title, record.body).heading, ""
    if record.part:
        folder, title = "Structure/", f"{record.part} {record.data.get('name', '')}"
    elif record.kind == "file":
        named = re.fullmatch(r"(.+)(\.[a-zA-Z0-9]{1,10})", record.title)
        folder, (stem, suffix) = "Files/", named.groups() if named else (record.title, "")
        if suffix.lower() in (".md", ".markdown", ".csv"):
            suffix += ".txt"  # Or it would be read back as a note.
        fields["attachment"] = namer.path(folder, stem, suffix or ".bin")
        yield fields["attachment"], base64.urlsafe_b64decode(fields.pop("body", ""))
    elif "\r" in record.body or "\0" in record.body:
        body = record.body.replace("\0", "")  # Reading drops these, so `body` keeps the original.
    else:
        body = fields.pop("body", "")
    block = yaml.dump(fields, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False)
    yield namer.path(folder, title, ".md"), f"---\n{block}---\n{body}".encode()


def is_own(block: str) -> bool:
    return bool(_MARKED.search(block))


def read(path: str, block: str, body: str, files: Mapping[str, File], reading: Reading) -> str:
    """Return the path of the attachment that the note describes, if it does."""
    fields = item_of(front_matter.parse(block, typed=True))
    for name, shown in _DATES.items():
        fields[name] = time_of(str(fields.get(shown)))
    if fields.get("date") is not None:  # An editor may drop its quotes, and YAML then parses it.
        fields["date"] = str(fields["date"])
    exact = str(fields.get("body", ""))
    is_unedited = re.sub(r"\r\n?", "\n", exact.replace("\0", "")) == body
    fields["body"] = exact if is_unedited else body
    attachment = ""
    if "attachment" in fields:
        folder, slash, _ = path.rpartition("/")
        attachment = folder + slash + str(fields["attachment"]).rpartition("/")[2]
        if attachment not in files:
            raise Invalid("Its file {attachment} is missing.", attachment=attachment)
        fields["body"] = base64.urlsafe_b64encode(files[attachment].data).decode()
    # Properties that an editor has added since are no fields of a record.
    reading.add(path, **{k: v for k, v in fields.items() if k in Record.__struct_fields__})
    return attachment
