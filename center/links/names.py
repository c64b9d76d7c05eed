"""Finds the asset that a link names, as Obsidian would: by path, then by title, then by alias."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from unicodedata import normalize

from msgspec import structs

from center.markdown import linked_names
from center.vault.content import Content

_NOTE_SUFFIXES = (".md", ".markdown", ".csv")


@dataclass(frozen=True, slots=True)
class Entry:
    """What links need to know of one asset."""

    id: str
    content: Content
    """Without its long parts."""
    path: str
    """Where it was in the folder that it was imported from, folded."""
    names: tuple[str, ...]
    """Its title, then its aliases, folded."""
    linked_names: tuple[str, ...]

    @classmethod
    def of(cls, asset: str, content: Content) -> "Entry":
        has_path = content.kind == "file" or content.source.lower().endswith(_NOTE_SUFFIXES)
        title = content.heading if content.is_ordinary else content.title  # As in any listing.
        names = () if content.kind == "credential" else (title, *content.aliases)
        return cls(
            asset,
            structs.replace(content, title=title, body="", notes="", data={}),
            folded(content.source) if has_path else "",
            tuple(map(folded, names)),
            () if content.protected else linked_names(content.body),
        )

    def keys(self) -> set[str]:
        return {key_of(name) for name in (self.path, *self.names) if name}


def folded(name: str) -> str:
    name = normalize("NFC", name).strip().casefold().removesuffix(".md").removesuffix(".markdown")
    return name.replace("_all.csv", ".csv")  # Notion links to the shorter of a database's files.


def key_of(name: str) -> str:
    """The last part of a name, which every way of writing a link to it shares."""
    return folded(name).rpartition("/")[2]


class Names:
    """One vault's entries, by id and by name."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.by_key = defaultdict[str, set[str]](set)
        self.mentions = defaultdict[str, set[str]](set)
        """For each key, the assets whose text links to it."""

    def add(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        for table, key in self._places(entry):
            table[key].add(entry.id)

    def remove(self, asset: str) -> None:
        if entry := self.entries.pop(asset, None):
            for table, key in self._places(entry):
                table[key].remove(asset)
                if not table[key]:
                    del table[key]

    def find(self, name: str, origin: Entry, sees: Callable[[Content], bool]) -> Entry | None:
        """Among namesakes, keep to the one that the origin was linked to when it was saved."""
        wanted = folded(name)
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(origin.path), wanted))
        ranked = [
            (
                entry.id not in origin.content.links,
                closeness,
                entry.content.project != origin.content.project,
                bool(entry.content.superseded_by),
                entry.path.count("/"),
                entry.content.created_at,
                entry.id,
            )
            for entry in map(self.entries.__getitem__, self.by_key.get(key_of(name), ()))
            if sees(entry.content) and (closeness := _closeness(wanted.lstrip("/"), beside, entry))
        ]
        return self.entries[min(ranked)[-1]] if ranked else None

    def _places(self, entry: Entry) -> Iterator[tuple[defaultdict[str, set[str]], str]]:
        yield from ((self.by_key, key) for key in entry.keys())  # noqa: SIM118
        yield from ((self.mentions, key) for key in set(map(key_of, entry.linked_names)))


def _closeness(wanted: str, beside: str, entry: Entry) -> int | None:
    """Rank how a name fits an entry, from 1 for the best way."""
    ways = (
        entry.path == beside,
        entry.path == wanted,
        entry.path.endswith(f"/{wanted}"),
        wanted in entry.names[:1],
        wanted in entry.names,
        not entry.path and key_of(wanted) in entry.names,  # Made here, so it is in no folder.
    )
    return ways.index(True) + 1 if any(ways) else None
