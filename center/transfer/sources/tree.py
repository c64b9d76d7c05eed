"""The files of a folder or a zip, read into memory within limits. Nothing is unpacked to disk."""

import os
import re
import stat
import zipfile
import zlib
from calendar import timegm
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import IO
from unicodedata import normalize

from center.errors import Invalid, TooLarge
from center.messages import Phrase
from center.transfer.mirror_names import BOOKKEEPING
from center.transfer.sources.reading import Reading
from center.vault.content import MAX_BODY_BYTES

MAX_ENTRIES = 250_000
MAX_BYTES = 1024**3
_MAX_DEPTH, _MAX_PATH = 40, 2048
# Room for a note's front matter besides its body.
_MAX_FILE_BYTES = MAX_BODY_BYTES + 4 * 1024**2
_ESCAPING = re.compile(r"^/|^[a-zA-Z]:/|(^|/)\.\.(/|$)")
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)
# Python unpacks any other method without a bound on its output.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True, slots=True)
class File:
    data: bytes
    modified_at: int | None


@dataclass
class Tree:
    reading: Reading
    files: dict[str, File] = field(default_factory=dict)
    _entries: int = 0
    _bytes: int = 0
    _hidden: set[str] = field(default_factory=set)

    def add_folder(self, folder: Path | str, prefix: str = "") -> None:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        self._count(len(entries))
        for entry in entries:
            path = prefix + os.fsencode(entry.name).decode(errors="replace")
            if self._passes_over(path):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    self.add_folder(entry.path, f"{path}/")
                elif entry.is_file(follow_symlinks=False):
                    with open(entry.path, "rb") as file:  # noqa: PTH123
                        self._add(path, file, entry.stat().st_size, int(entry.stat().st_mtime))
                else:
                    self.reading.skip(path, Phrase("Links and special files are not followed."))
            except OSError as error:
                self.reading.skip(
                    path, Phrase("It cannot be read: {reason}.", reason=error.strerror)
                )

    def add_zip(self, source: IO[bytes], *, is_inner: bool = False) -> None:
        try:
            # A Mac writes UTF-8 names without saying so.
            with zipfile.ZipFile(source, metadata_encoding="utf-8") as archive:
                self._add_members(archive, is_inner)
        except UnicodeError:
            raise Invalid("The names in the zip are not UTF-8. Import it unpacked.") from None
        except _BROKEN as error:
            raise Invalid(
                "The zip is damaged, cut short or encrypted: {reason}.", reason=error
            ) from None

    def _add_members(self, archive: zipfile.ZipFile, is_inner: bool) -> None:
        self._count(len(archive.infolist()))
        members = [(each.filename.replace("\\", "/"), each) for each in archive.infolist()]
        for path, member in members:
            if member.compress_type not in _METHODS:
                raise Invalid("The zip's compression is not Deflate. Import it unpacked.")
            if _ESCAPING.search(path):
                raise Invalid("Its entry {path!r} points outside the archive.", path=path[:200])
        if sum(member.file_size for _, member in members) > MAX_BYTES:
            raise _too_large()
        wanted = [
            (path.removeprefix("./"), member)
            for path, member in members
            if not path.endswith("/") and not self._passes_over(path.removeprefix("./"))
        ]
        # Notion wraps a large export's parts in one more zip.
        is_wrapper = not is_inner and all(path.lower().endswith(".zip") for path, _ in wanted)
        for path, member in wanted:
            if stat.S_ISLNK(member.external_attr >> 16):
                self.reading.skip(path, Phrase("Links and special files are not followed."))
                continue
            with archive.open(member) as file:
                if is_wrapper:
                    self.add_zip(BytesIO(self._read(file, member.file_size)), is_inner=True)
                else:
                    is_dated = 1 <= member.date_time[1] <= 12 and member.date_time[0] > 1980
                    modified_at = timegm(member.date_time) if is_dated else None
                    self._add(path, file, member.file_size, modified_at)

    def _add(self, path: str, file: IO[bytes], size: int, modified_at: int | None) -> None:
        path = normalize("NFC", path)  # A Mac spells accents another way.
        if size > _MAX_FILE_BYTES:
            self.reading.skip(path, Phrase("It is larger than 16 MiB."))
        elif path in self.files:
            self.reading.skip(path, Phrase("An earlier entry has the same name."))
        else:
            self.files[path] = File(self._read(file, size), modified_at and max(modified_at, 0))

    def _read(self, file: IO[bytes], size: int) -> bytes:
        data = file.read(min(size, MAX_BYTES - self._bytes) + 1)
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            raise _too_large()
        return data

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MAX_ENTRIES:
            raise TooLarge(
                "It has more than {limit:,} entries. Import it in parts.", limit=MAX_ENTRIES
            )

    def _passes_over(self, path: str) -> bool:
        if path.endswith(BOOKKEEPING):
            return True
        parts = path.split("/")
        for depth, part in enumerate(parts, 1):
            if part.startswith(".") or part == "__MACOSX":
                if (hidden := "/".join(parts[:depth])) not in self._hidden:
                    self._hidden.add(hidden)
                    self.reading.skip(hidden, Phrase("Hidden files and folders are not imported."))
                return True
        if len(parts) > _MAX_DEPTH or len(path) > _MAX_PATH:
            self.reading.skip(path[:200], Phrase("Its path is too long or too deep."))
            return True
        return False


def _too_large() -> TooLarge:
    return TooLarge("It unpacks to more than 1 GiB. Import it in parts.")
