"""A mirror's folder on disk, and the manifest that says which of its files are the export's."""

import fcntl
import os
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import structs

from center.errors import Conflict
from center.flushing import flush
from center.transfer.mirror_names import MANIFEST, PRIVATE
from center.transfer.operations import View
from center.transfer.sources.own_markdown import folded

_DRAFT = ".memories-draft"
_FOLDERS = [root + inner for root in ("", PRIVATE) for inner in ("", "Files/", "Structure/")]


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file that an export wrote."""

    id: str
    version: str = ""
    """A digest of the record that it was written from."""
    digest: str = ""
    pending: str = ""
    """The digest of what is about to be written. After a crash, the file may have either."""
    wanted: str = ""
    """The path that it would have, had that been free."""


class Manifest(msgspec.Struct, frozen=True):
    view: View
    files: dict[str, Entry]


def digest_of(data: bytes) -> str:
    """Hash a file so that neither git's line ends nor an editor's BOM count as an edit."""
    return sha256(re.sub(rb"(?<!\r)\r++\n", b"\n", data.removeprefix(BOM_UTF8))).hexdigest()[:32]


@dataclass(frozen=True)
class Folder:
    root: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.root.mkdir(0o700, exist_ok=True)
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Conflict("Another export is writing to {path}.", path=self.root) from None
            yield
        finally:
            os.close(descriptor)

    def paths(self) -> list[str]:
        """List all that could be in a new file's way, also in a folder spelled in another case."""
        found, ours = list[str](), set(map(folded, _FOLDERS))
        folders = [""] if self.root.is_dir() else []
        for folder in folders:
            for child in sorted((self.root / folder).iterdir()):
                found.append(path := folder + child.name)
                if folded(f"{path}/") in ours and child.is_dir() and not child.is_symlink():
                    folders.append(f"{path}/")
        return found

    def check_folders(self, path: str) -> None:
        """Refuse a path that leads through a link or a file."""
        for parent in (self.root / each for each in Path(path).parents[:-1]):
            if parent.is_symlink() or (parent.exists() and not parent.is_dir()):
                raise Conflict(
                    "{path} is a link or a file, and the mirror needs a folder of that name. "
                    "Rename it.",
                    path=parent,
                )

    def has(self, path: str) -> bool:
        return os.path.lexists(self.root / path)

    def read(self, path: str) -> bytes | None:
        """Read a plain file. A link or anything else gives None."""
        file = self.root / path
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None

    def write(self, path: str, data: bytes, *, durably: bool = False) -> None:
        """Replace a file in one step, so that it is never seen half written."""
        file = self.root / path
        for parent in reversed(Path(path).parents[:-1]):
            (self.root / parent).mkdir(0o700, exist_ok=True)
        draft = file.with_name(_DRAFT)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
                out.write(data)
                if durably:
                    out.flush()
                    flush(out.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, path: str) -> None:
        (self.root / path).unlink(missing_ok=True)

    def remove_drafts(self) -> None:
        for path in self.paths():
            if posixpath.basename(path) == _DRAFT:
                self.remove(path)

    def manifest(self) -> Manifest | None:
        public, private = self._manifest_in(""), self._manifest_in(PRIVATE)
        if public and private and private.view.vault == public.view.vault:
            return structs.replace(public, files=public.files | private.files)
        return public

    def save(self, manifest: Manifest) -> None:
        """Write it in two parts, so that git does not get the private notes' names either."""
        for root in (PRIVATE, ""):
            files = {
                path: entry
                for path, entry in sorted(manifest.files.items())
                if path.startswith(PRIVATE) == bool(root)
            }
            if root and not (files or self._manifest_in(root)):
                continue
            if root and not self.has(f"{root}.gitignore"):
                self.write(f"{root}.gitignore", b"# Empty this file to commit private notes.\n*\n")
            if (part := Manifest(manifest.view, files)) != self._manifest_in(root):
                data = msgspec.json.format(msgspec.json.encode(part), indent=1) + b"\n"
                self.write(root + MANIFEST, data, durably=True)

    def _manifest_in(self, root: str) -> Manifest | None:
        if not self.has(root + MANIFEST):
            return None
        self.check_folders(root + MANIFEST)
        data = (self.read(root + MANIFEST) or b"").removeprefix(BOM_UTF8)
        try:
            manifest = msgspec.json.decode(data, type=Manifest)
        except (msgspec.DecodeError, UnicodeError):
            manifest = None
        # It may have come through git from anywhere, so it must not name files elsewhere.
        if manifest is None or not all(map(may_be_ours, manifest.files)):
            raise Conflict(
                "{path} is damaged, perhaps by a merge. Remove it and export again: the notes "
                "are then recognised by their content.",
                path=self.root / root / MANIFEST,
            )
        return manifest


def may_be_ours(path: str) -> bool:
    folder, slash, name = path.rpartition("/")
    return folder + slash in _FOLDERS and name.isprintable() and name[:1] not in ("", ".")
