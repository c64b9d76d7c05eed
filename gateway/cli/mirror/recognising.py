"""Tells from its content whether an exported note holds anything that the vault does not."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import structs

from center.client import CenterClient
from center.errors import Corrupt, Forbidden, Invalid, NotFound
from center.history.reading import ArchiveHistory, ArchiveRead
from center.transfer.operations import record_of
from center.transfer.record import Record
from center.transfer.sources import front_matter, own_markdown
from center.transfer.sources.reading import Reading, text_of
from center.transfer.sources.tree import File
from gateway.cli.mirror.folder import Folder


@dataclass(frozen=True)
class ExportedNote:
    id: str
    record: Record
    paths: tuple[str, ...]
    """Its attachment, if it has one, and then the note."""
    has_additions: bool


def exported_note(folder: Folder, path: str) -> ExportedNote | None:
    """Read a file as an import would, if it is a note from an export."""
    reading = Reading("")
    try:
        block, body = front_matter.split(text_of(folder.read(path) or b""))
        if not own_markdown.is_own(block):
            return None
        name = str(front_matter.parse(block).get("attachment", "")).rpartition("/")[2]
        beside = posixpath.join(posixpath.dirname(path), name)
        data = folder.read(beside) if name and len(name.encode()) < 256 else None
        files = {} if data is None else {beside: File(data, None)}
        attachment = own_markdown.read(path, block, body, files, reading)
    except Invalid:
        return None
    for asset, record in reading.records.items():
        paths = (attachment, path) if attachment else (path,)
        return ExportedNote(asset, record, paths, own_markdown.has_additions(block))
    return None


@dataclass(frozen=True)
class VaultContent:
    records: Mapping[str, Record]
    history: CenterClient | None
    """None for a login, which cannot read earlier revisions."""

    def holds(self, note: ExportedNote) -> bool:
        """Whether the vault has all that the note says, now or in an earlier revision."""
        if note.has_additions:
            return False
        said, current = _said(note.record), self.records.get(note.id)
        if current and _said(current) == said:
            return True
        if not self.history or note.record.part:
            return False
        try:
            versions = self.history.run(ArchiveHistory(note.id)).revisions
            return any(
                _said(record_of(note.id, self.history.run(ArchiveRead(note.id, each.revision))))
                == said
                for each in reversed(versions)
                if not (each.deleted or each.erased or each.damaged)
            )
        except (Corrupt, Forbidden, NotFound):
            return False


def _said(record: Record) -> Record:
    return structs.replace(record.without_origins(), written_at=0)
