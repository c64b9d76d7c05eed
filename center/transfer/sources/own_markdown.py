"""Our own export as a folder: a note for each record, with its fields as front matter."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from unicodedata import normalize

import msgspec
import yaml

from center.errors import Invalid
from center.transfer.record import Record
from center.transfer.relinking import swapped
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
_PROPERTIES = {MARK, *Record.__struct_fields__, *_DATES.values()}
_PROPERTIES |= {"attachment", "sha256", "linked_notes", "relinked"}


@dataclass(frozen=True)
class Links:
    """What makes a note's links lead to the right files of an export."""

    relinked: dict[str, str] = field(default_factory=dict)
    """Each link that the text shows in another form, and what it is in the vault."""
    linked_notes: tuple[str, ...] = ()
    """Wiki links to what the record names by id."""


class Namer:
    """Paths that every file system takes, and that differ even where case is ignored."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(folded, taken))
        self._counts: dict[str, int] = {}

    def path(self, folder: str, title: str, suffix: str) -> str:
        shown = "".join(char if char.isprintable() else " " for char in normalize("NFC", title))
        stem = _UNSAFE.sub(" ", shown).encode()[:120].decode(errors="ignore").strip(". ")
        stem = f"_{stem}" if _RESERVED.match(stem) else stem or "Untitled"
        first = path = f"{folder}{stem}{suffix}"
        while folded(path) in self._taken:
            count = self._counts[folded(first)] = self._counts.get(folded(first), 1) + 1
            path = f"{folder}{stem} {count}{suffix}"
        self._taken.add(folded(path))
        return path


def folded(path: str) -> str:
    """The same for all paths that some file system takes for one."""
    return normalize("NFC", path).upper().casefold()


def paths_of(record: Record, namer: Namer, root: str = "") -> tuple[str, ...]:
    """Name a record's attachment, if it is one, and then its note."""
    if record.part:
        name = f"{record.part} {record.data.get('name', '')}"
        return (namer.path(f"{root}Structure/", name, ".md"),)
    title = Content(record.title, record.body).heading
    if record.kind != "file":
        return (namer.path(root, title, ".md"),)
    named = re.fullmatch(r"(.+)(\.[a-zA-Z0-9]{1,10})", record.title)
    folder, (stem, suffix) = f"{root}Files/", named.groups() if named else (record.title, "")
    if suffix.lower() in (".md", ".markdown", ".csv"):
        suffix += ".txt"  # Or it would be read back as a note.
    return namer.path(folder, stem, suffix or ".bin"), namer.path(folder, title, ".md")


def files_of(record: Record, namer: Namer) -> Iterator[tuple[str, bytes]]:
    return files_at(paths_of(record, namer), record, Links())


def files_at(paths: Sequence[str], record: Record, links: Links) -> Iterator[tuple[str, bytes]]:
    fields = {MARK: 1, **msgspec.json.decode(msgspec.json.encode(record))}
    for name, shown in _DATES.items():
        if name in fields:
            fields[shown] = datetime.fromtimestamp(fields.pop(name), UTC)
    body = ""
    if record.kind == "file" and not record.part:
        data = base64.urlsafe_b64decode(fields.pop("body", ""))
        fields |= {"attachment": paths[0], "sha256": sha256(data).hexdigest()}
        yield paths[0], data
    elif "\r" in record.body or "\0" in record.body:
        body = record.body.replace("\0", "")  # Reading drops these, so `body` keeps the original.
    else:
        body = fields.pop("body", "")
    linked = swapped(body, {held: shown for shown, held in links.relinked.items()})
    if linked != body and swapped(linked, links.relinked) == body:
        body, fields["relinked"] = linked, links.relinked
    if links.linked_notes:
        fields["linked_notes"] = list(links.linked_notes)
    block = yaml.dump(fields, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False)
    yield paths[-1], f"---\n{block}---\n{body}".encode()


def has_additions(block: str) -> bool:
    """Whether someone has added a property or a comment, which an import does not keep."""
    names = item_of(front_matter.parse(block, typed=True)).keys()
    return not names <= _PROPERTIES or "\n#" in f"\n{block}"


def is_own(block: str) -> bool:
    return bool(_MARKED.search(block))


def read(path: str, block: str, body: str, files: Mapping[str, File], reading: Reading) -> str:
    """Return the path of the attachment that the note describes, if it does."""
    fields = item_of(front_matter.parse(block, typed=True))
    for name, shown in _DATES.items():
        fields[name] = time_of(str(fields.get(shown)))
    if fields.get("date") is not None:  # An editor may drop its quotes, and YAML then parses it.
        fields["date"] = str(fields["date"])
    if isinstance(relinked := fields.get("relinked"), dict):
        body = swapped(body, {str(shown): str(held) for shown, held in relinked.items()})
    exact = str(fields.get("body", ""))
    is_unedited = re.sub(r"\r\n?", "\n", exact.replace("\0", "")) == body
    fields["body"] = exact if is_unedited else body
    attachment = ""
    if "attachment" in fields:
        folder, slash, _ = path.rpartition("/")
        attachment = folder + slash + str(fields["attachment"]).rpartition("/")[2]
        if attachment not in files:
            raise Invalid("Its file {attachment} is missing.", attachment=attachment)
        data = _as_exported(files[attachment].data, fields.get("sha256"))
        fields["body"] = base64.urlsafe_b64encode(data).decode()
    # Properties that an editor has added since are no fields of a record.
    reading.add(path, **{k: v for k, v in fields.items() if k in Record.__struct_fields__})
    return attachment


def _as_exported(data: bytes, digest: object) -> bytes:
    """Undo git's conversion of a text file's line ends."""
    unix = data.replace(b"\r\n", b"\n")
    forms = (data, unix, unix.replace(b"\n", b"\r\n"))
    return next((form for form in forms if sha256(form).hexdigest() == digest), data)
