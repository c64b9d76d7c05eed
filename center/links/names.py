"""Finds the asset that a link names, as Obsidian would: by path, then by title, then by alias."""

import posixpath
from collections.abc import Callable, Iterator
from sys import getsizeof
from unicodedata import normalize

import msgspec
from msgspec import structs

from center.markdown import linked_names
from center.vault.content import Content

_NOTE_SUFFIXES = (".md", ".markdown", ".csv")
_GUARDING = ("kind", "project", "holder", "shelf", "private", "protected", "e2e", "secret_refs")
_BYTES_AN_ENTRY, _BYTES_A_PLACE = 240, 130


class Entry(msgspec.Struct, frozen=True, gc=False):
    """What links need to know of one asset."""

    id: str
    guard: Content
    """Only its kind and what decides who may see it, so that many entries can share one."""
    title: str
    aliases: tuple[str, ...]
    path: str
    """Where it was in the folder that it was imported from, folded."""
    linked_names: tuple[str, ...]
    links: tuple[str, ...]
    created_at: int
    is_superseded: bool

    @classmethod
    def of(cls, asset: str, content: Content) -> "Entry":
        has_path = content.kind == "file" or content.source.lower().endswith(_NOTE_SUFFIXES)
        return cls(
            asset,
            Content(**{name: getattr(content, name) for name in _GUARDING}),
            content.heading if content.is_ordinary else content.title,  # As in any listing.
            content.aliases,
            folded(content.source) if has_path else "",
            () if content.protected else linked_names(content.body),
            content.links,
            content.created_at,
            bool(content.superseded_by),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """Its title, then its aliases, folded."""
        is_named = self.guard.kind != "credential"
        return tuple(map(folded, (self.title, *self.aliases))) if is_named else ()

    @property
    def size(self) -> int:
        """About how many bytes it takes, with its places in the tables."""
        texts = (self.title, *self.aliases, self.path, *self.linked_names, *self.links)
        return _BYTES_AN_ENTRY + sum(getsizeof(text) + _BYTES_A_PLACE for text in texts if text)

    def keys(self) -> set[int]:
        return {_hash_of(name) for name in (self.path, *self.names) if name}


def folded(name: str) -> str:
    name = normalize("NFC", name).strip().casefold().removesuffix(".md").removesuffix(".markdown")
    return name.replace("_all.csv", ".csv")  # Notion links to the shorter of a database's files.


def key_of(name: str) -> str:
    """The last part of a name, which every way of writing a link to it shares."""
    return folded(name).rpartition("/")[2]


def _hash_of(name: str) -> int:
    """Smaller than the key, and as good: whatever it finds is compared with the name again."""
    return hash(key_of(name))


_Table = dict[int, list[str]]


class Names:
    """One vault's entries, by id and by name."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.by_key: _Table = {}
        self.mentions: _Table = {}
        """For each key, the assets whose text links to it."""
        self.size = 0
        """About how many bytes it takes."""
        self._guards: dict[bytes, Content] = {}

    def add(self, entry: Entry) -> None:
        if (encoded := msgspec.json.encode(entry.guard)) not in self._guards:
            self._guards[encoded] = entry.guard
            self.size += getsizeof(entry.guard) + 2 * getsizeof(encoded)
        self.entries[entry.id] = structs.replace(entry, guard=self._guards[encoded])
        self.size += entry.size
        for table, key in self._places(entry):
            if key in table:
                table[key].append(entry.id)
            else:
                table[key] = [entry.id]

    def remove(self, asset: str) -> None:
        if entry := self.entries.pop(asset, None):
            self.size -= entry.size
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
                entry.id not in origin.links,
                closeness,
                entry.guard.project != origin.guard.project,
                entry.is_superseded,
                entry.path.count("/"),
                entry.created_at,
                entry.id,
            )
            for entry in map(self.entries.__getitem__, self.by_key.get(_hash_of(name), ()))
            if sees(entry.guard) and (closeness := _closeness(wanted.lstrip("/"), beside, entry))
        ]
        return self.entries[min(ranked)[-1]] if ranked else None

    def _places(self, entry: Entry) -> Iterator[tuple[_Table, int]]:
        yield from ((self.by_key, key) for key in entry.keys())  # noqa: SIM118
        yield from ((self.mentions, key) for key in set(map(_hash_of, entry.linked_names)))


def _closeness(wanted: str, beside: str, entry: Entry) -> int | None:
    """Rank how a name fits an entry, from 1 for the best way."""
    names = entry.names
    ways = (
        entry.path == beside,
        entry.path == wanted,
        entry.path.endswith(f"/{wanted}"),
        wanted in names[:1],
        wanted in names,
        not entry.path and key_of(wanted) in names,  # Made here, so it is in no folder.
    )
    return ways.index(True) + 1 if any(ways) else None
