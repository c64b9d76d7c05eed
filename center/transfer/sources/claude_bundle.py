"""Finds the memories in the zip or the folder of Claude's data export.

Its conversations can run to gigabytes, so only the few files that are needed are opened.
"""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.sources import claude, json_text, markdown
from center.transfer.sources.reading import Reading, item_of, text_of
from center.transfer.sources.tree import MAX_ENTRIES

_Open = Callable[[str], IO[bytes]]
# The export comes as one zip or as one for each part, and may be inside a folder.
_MEMORIES = re.compile(r"(?i)([^/]+/){0,2}memories(/[^/]+)?\.json")
_PROJECTS = re.compile(r"(?i)([^/]+/){0,2}projects(/[^/]+)?\.json")
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")
_MENTION = re.compile(f'"({"|".join(claude.PARTS)})"'.encode(), re.IGNORECASE)
_MAX_FILE_BYTES, _MAX_DEPTH = 64 * 1024**2, 40
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


def read_folder(folder: Path, format: str | None, name: str) -> Reading | None:
    """Read a folder if it is Claude's export, or return None."""
    names = list(islice(_files_in(folder), MAX_ENTRIES))
    return _read(names, lambda each: (folder / each).open("rb"), format, name)


def _files_in(folder: Path, prefix: str = "") -> Iterator[str]:
    with suppress(OSError), os.scandir(folder / prefix) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield prefix + entry.name
            elif entry.is_dir(follow_symlinks=False) and prefix.count("/") < _MAX_DEPTH:
                yield from (
                    () if entry.name[0] == "." else _files_in(folder, f"{prefix}{entry.name}/")
                )


def read_zip(source: Path | IO[bytes], format: str | None, name: str) -> Reading | None:
    """Read a file if it is Claude's export, or return None. `Tree` explains a broken zip."""
    with suppress(*_BROKEN), zipfile.ZipFile(source) as archive:
        # Python unpacks any other method without a bound on its output.
        bounded = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        members = {
            each.filename.replace("\\", "/").removeprefix("./"): each
            for each in archive.infolist()
            if each.compress_type in bounded and not each.is_dir()
        }
        return _read(list(members), lambda each: archive.open(members[each]), format, name)
    return None


def _read(names: list[str], open: _Open, format: str | None, name: str) -> Reading | None:
    names = sorted(each for each in names if not _HIDDEN.search(each))
    if format != "claude" and (format or _is_something_else(names)):
        return None
    found = {each: _bytes(open, each) for each in names if _MEMORIES.fullmatch(each)}
    parsed = {each: _parsed(data) for each, data in found.items() if _MENTION.search(data)}
    memories = {each: document for each, document in parsed.items() if claude.is_memory(document)}
    if not memories:
        if format or {"conversations.json", "users.json"} <= set(map(str.lower, names)):
            raise no_memories()
        return None
    reading = Reading(name, "claude")
    projects = cache(lambda: _project_names(names, open))
    for document in memories.values():
        claude.read(document, reading, lambda id: projects().get(id, ""))
    for each in names:
        if each not in memories:
            reading.skip(_printable(each), Phrase("Only memories are imported."))
    return reading


def _is_something_else(names: list[str]) -> bool:
    """Whether these are notes, or other files that only have an export somewhere among them."""
    lower = [each.lower() for each in names]
    if any(each.endswith(markdown.SUFFIXES) for each in lower):
        return True
    is_at_top = any(each.startswith(("memories.json", "memories/")) for each in lower)
    return not is_at_top and not all(each.endswith((".json", ".zip")) for each in lower)


def no_memories() -> Invalid:
    return Invalid(
        "It has none of Claude's memories, and conversations are not imported. Give the "
        "export's memories.json or memories zip, or copy the memory from Claude's settings "
        "into a .txt file, one a line."
    )


def _project_names(names: list[str], open: _Open) -> dict[str, str]:
    found = {}
    for path in filter(_PROJECTS.fullmatch, names):
        with suppress(Invalid):  # A project that is left without a name gets a warning.
            document = _parsed(_bytes(open, path))
            for project in map(item_of, document if isinstance(document, list) else [document]):
                found[str(project.get("uuid"))] = str(project.get("name") or "").strip()
    return found


def _bytes(open: _Open, name: str) -> bytes:
    with open(name) as file:
        return file.read(_MAX_FILE_BYTES)


def _parsed(data: bytes) -> object:
    return json_text.parse(text_of(data))


def _printable(name: str) -> str:
    return name[:200].encode(errors="replace").decode()
