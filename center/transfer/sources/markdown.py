"""A folder of notes and their attachments, with the links between them resolved."""

import base64
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from unicodedata import normalize

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.sources import front_matter, note, notion, own_markdown
from center.transfer.sources.note import Note
from center.transfer.sources.reading import Reading, text_of
from center.transfer.sources.tree import File
from center.vault.content import MAX_BODY_BYTES

SUFFIXES = (".md", ".markdown")
_MAX_NAMES, _MAX_LINKS = 256, 4096


def read(files: Mapping[str, File], reading: Reading) -> None:
    notes: dict[str, Note] = {}
    attachments, described = [], set[str]()
    for path in sorted(files):
        named = notion.NAME.fullmatch(path)
        if named and f"{path[:-4]}_all.csv" in files:
            continue
        if not named and not path.lower().endswith(SUFFIXES):
            attachments.append(path)
            continue
        try:
            text = text_of(files[path].data)
            block, body = front_matter.split(text)
            if own_markdown.is_own(block):
                described.add(own_markdown.read(path, block, body, files, reading))
            elif not named or block:  # Notion writes no front matter.
                notes[path] = note.read(path, text, reading)
            elif named[4].lower() == "csv":
                notes[path] = notion.read_database(named[1], text)
            else:
                notes[path] = notion.read_page(path, named[1], text, reading)
        except Invalid as error:
            reading.skip(path, error)
    attachments = [path for path in attachments if path not in described]
    paths = sorted((*notes, *attachments))
    keys = {path: f"markdown:{reading.name}/{path}" for path in paths}
    if notion.is_export(notes):
        keys |= notion.loose_keys(attachments, files)
    keys |= notion.keys_of(paths)
    finder = _Finder(keys, notes)
    for path, key in keys.items():
        if path in notes:
            _add_note(reading, path, key, notes[path], files[path], finder.links_of(path))
        elif len(files[path].data) > MAX_BODY_BYTES:
            reading.skip(path, Phrase("It is larger than 16 MiB."))
        else:
            reading.add(
                path,
                key=key,
                kind="file",
                title=posixpath.basename(path),
                body=base64.urlsafe_b64encode(files[path].data).decode(),
                source=path[-1024:],
                created_at=files[path].modified_at,
            )


def _add_note(
    reading: Reading, path: str, key: str, found: Note, file: File, links: list[str]
) -> None:
    if max(len(found.tags), len(found.aliases)) > _MAX_NAMES or len(links) > _MAX_LINKS:
        reading.warn(
            path, Phrase("Only its first 256 tags, 256 aliases and 4,096 links were kept.")
        )
    reading.add(
        path,
        key=key,
        title=found.title,
        body=found.body,
        source=path[-1024:],
        tags=[tag[:1024] for tag in found.tags[:_MAX_NAMES]],
        aliases=found.aliases[:_MAX_NAMES],
        category=found.category,
        private=found.private,
        link_keys=links[:_MAX_LINKS],
        created_at=found.created_at,
        updated_at=found.updated_at or found.created_at or file.modified_at,
    )


class _Finder:
    """Finds a link's target by its path, else by the end of its path, else by title or alias."""

    def __init__(self, keys: Mapping[str, str], notes: Mapping[str, Note]) -> None:
        self._keys, self._notes = keys, notes
        self._paths = {_folded(path): key for path, key in keys.items()}
        self._names = dict(self._paths)
        self._rows: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(keys, key=lambda path: path.count("/")):
            parts = _folded(path).split("/")
            for start in range(1, len(parts)):
                self._names.setdefault("/".join(parts[start:]), keys[path])
            self._rows[posixpath.dirname(path)].append(keys[path])
        for path, each in sorted(notes.items()):
            for name in filter(None, (each.title, each.permalink, *each.aliases)):
                self._names.setdefault(_folded(name), keys[path])
            if named := notion.NAME.fullmatch(path):
                self._names[named[2].lower()] = keys[path]
                self._paths.setdefault(_folded(path.replace("_all.csv", ".csv")), keys[path])

    def links_of(self, path: str) -> list[str]:
        folder = posixpath.dirname(path)
        found = [
            self._paths.get(_folded(posixpath.normpath(posixpath.join(folder, target))))
            or self._names.get(_folded(target.lstrip("/")))
            for target in self._notes[path].targets
        ]
        if (named := notion.NAME.fullmatch(path)) and named[4].lower() == "csv":
            found += self._rows.get(path[: named.end(2)]) or self._rows[path[: named.end(1)]]
        return [key for key in dict.fromkeys(found) if key and key != self._keys[path]]


def _folded(name: str) -> str:
    name = normalize("NFC", name).replace("\xa0", " ")
    return name.casefold().removesuffix(".md").removesuffix(".markdown")
