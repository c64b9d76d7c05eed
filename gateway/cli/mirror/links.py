"""Makes a mirror's links work in Obsidian, which finds a note by its file's name alone."""

import posixpath
from collections import Counter
from collections.abc import Mapping

from center.links.names import Entry, Names, folded, key_of
from center.transfer.mirror_names import PRIVATE
from center.transfer.record import Record
from center.transfer.relinking import relinked
from center.transfer.sources.own_markdown import Links
from center.vault.content import Content


class Linker:
    def __init__(self, records: Mapping[str, Record], paths: Mapping[str, tuple[str, ...]]) -> None:
        self._files = {asset: each[0] for asset, each in paths.items()}
        self._namesakes = Counter(map(key_of, self._files.values()))
        self._names = Names()
        for asset, record in records.items():
            if not record.part:
                self._names.add(Entry.of(asset, self._content_of(asset, record)))

    def links_of(self, asset: str, record: Record) -> Links:
        if record.part:
            return Links()
        origin = self._names.entries[asset]
        is_private = self._files[asset].startswith(PRIVATE)

        def sees(content: Content) -> bool:
            return is_private or not content.private  # Or git would get a private note's name.

        found = {name: self._names.find(name, origin, sees) for name in origin.linked_names}
        targets = {name: entry.id for name, entry in found.items() if entry}
        astray = {
            name: self._files[target]
            for name, target in targets.items()
            if not self._leads_to(name, self._files[target])
        }
        in_text = set(targets.values())
        others = [
            f"[[{self._files[other].removesuffix('.md')}]]"
            for other in dict.fromkeys((*record.links, record.superseded_by))
            if other not in in_text
            and (entry := self._names.entries.get(other))
            and sees(entry.guard)
        ]
        return Links(relinked(record.body, astray.get) if astray else {}, tuple(others))

    def _leads_to(self, name: str, path: str) -> bool:
        is_only_one = self._namesakes[key_of(path)] == 1
        return folded(name) == folded(path) or (
            is_only_one and folded(name) == folded(posixpath.basename(path))
        )

    def _content_of(self, asset: str, record: Record) -> Content:
        return Content(
            record.title,
            "" if record.kind == "file" else record.body,
            record.kind,
            source=record.source,
            aliases=record.aliases,
            project=record.project,
            private=self._files[asset].startswith(PRIVATE),
            links=record.links,
            created_at=record.created_at or 0,
            superseded_by=record.superseded_by,
        )
