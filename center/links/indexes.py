"""Keeps each vault's names and links in memory, and shows a caller those that it may see."""

import asyncio
from dataclasses import dataclass, field

from center.links.names import Entry, Names
from center.ports import Clock
from center.vault.revision import StoredRevision
from center.vault.vault import Vault

_IDLE_SECONDS = 15 * 60
_MAX_OPEN = 32
_READ_AT_ONCE = 500


@dataclass
class _Index:
    names: Names = field(default_factory=Names)
    sequence: int = 0
    used_at: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class LinkIndexes:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, _Index] = {}  # The least recently used comes first.

    async def view(self, vault: Vault) -> "LinkView":
        """Read what has changed since the last call, whoever changed it."""
        ledger = vault.unchecked_ledger
        index = self._open.pop(ledger.vault, None) or _Index()
        if len(self._open) >= _MAX_OPEN:
            del self._open[next(iter(self._open))]
        self._open[ledger.vault], index.used_at = index, self._clock()
        async with index.turn:
            while changed := await ledger.changes(index.sequence, _READ_AT_ONCE):
                entries = await asyncio.to_thread(_entries_of, changed)
                for head in changed:
                    index.names.remove(head.stamp.asset)
                for entry in entries:
                    index.names.add(entry)
                index.sequence = changed[-1].stamp.sequence
        return LinkView(vault, index.names)

    def evict_idle(self) -> None:
        cutoff = self._clock() - _IDLE_SECONDS
        self._open = {key: index for key, index in self._open.items() if index.used_at > cutoff}

    def drop_all(self) -> None:
        self._open = {}


class LinkView:
    """Nothing comes out of it that `Vault.sees` refuses: a hidden asset is as if it were not."""

    def __init__(self, vault: Vault, names: Names) -> None:
        self._sees, self._names = vault.sees, names

    def find(self, name: str, origin: Entry) -> Entry | None:
        return self._names.find(name, origin, self._sees)

    def entry(self, asset: str) -> Entry | None:
        entry = self._names.entries.get(asset)
        return entry if entry and self._sees(entry.content) else None

    def entries(self) -> list[Entry]:
        return [entry for entry in self._names.entries.values() if self._sees(entry.content)]

    def targets_of(self, origin: Entry) -> list[Entry]:
        """What its text links to, in that order, then what it is linked to besides."""
        named = (self.find(name, origin) for name in origin.linked_names)
        found = (*named, *map(self.entry, origin.content.links))
        return list({each.id: each for each in found if each and each.id != origin.id}.values())

    def origins_of(self, targets: list[Entry]) -> list[Entry]:
        """What links to any of these."""
        ids = {target.id for target in targets}
        keys = {key for target in targets for key in target.keys()}  # noqa: SIM118
        naming = {asset for key in keys for asset in self._names.mentions.get(key, ())}
        return [
            entry
            for entry in self._names.entries.values()
            if (entry.id in naming or not ids.isdisjoint(entry.content.links))
            and self._sees(entry.content)
            and any(target.id in ids for target in self.targets_of(entry))
        ]


def _entries_of(heads: list[StoredRevision]) -> list[Entry]:
    return [
        Entry.of(head.stamp.asset, head.content)
        for head in heads
        if head.content and not (head.stamp.deleted or head.content.shelf)
    ]
