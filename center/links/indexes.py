"""Keeps each vault's names and links in memory, and shows a caller those that it may see."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from center.links.names import Entry, Names
from center.markdown import MAX_SEARCHED
from center.ports import Clock
from center.vault.memory_budget import MemoryBudget
from center.vault.revision import StoredRevision
from center.vault.vault import Vault

_IDLE_SECONDS = 15 * 60
_OPENING = 1024
_EMPTY_BYTES = 1024
_READ_AT_ONCE, _READ_IN_A_MOMENT = 200, 5000


@dataclass
class _Index:
    names: Names = field(default_factory=Names)
    sequence: int = 0
    used_at: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class LinkIndexes:
    def __init__(self, clock: Clock, budget: MemoryBudget | None = None) -> None:
        self._clock = clock
        self._budget = budget or MemoryBudget()
        self._open: dict[str, _Index] = {}

    @property
    def bytes_held(self) -> int:
        return sum(index.names.size for index in self._open.values())

    async def view(self, vault: Vault) -> "LinkView":
        """Read what has changed since the last call, whoever changed it."""
        ledger = vault.abridged(MAX_SEARCHED).unchecked_ledger
        index = self._open.setdefault(ledger.vault, _Index())
        index.used_at = self._clock()
        async with index.turn:
            while changed := await ledger.changes(index.sequence, _READ_AT_ONCE):
                entries = await asyncio.to_thread(_entries_of, changed)
                for head in changed:
                    index.names.remove(head.stamp.asset)
                for entry in entries:
                    index.names.add(entry)
                index.sequence = changed[-1].stamp.sequence
                self._count(ledger.vault, index)
        self._count(ledger.vault, index)
        return LinkView(vault, index.names)

    async def is_far_behind(self, vault: Vault) -> bool:
        """Say whether a `view` would take more than a moment."""
        index = self._open.get(vault.storage.vault) or _Index()
        return await vault.storage.sequence() - index.sequence > _READ_IN_A_MOMENT

    def evict_idle(self) -> None:
        cutoff = self._clock() - _IDLE_SECONDS
        for vault in [vault for vault, index in self._open.items() if index.used_at <= cutoff]:
            self._drop(vault)

    def drop_all(self) -> None:
        for vault in list(self._open):
            self._drop(vault)

    def _count(self, vault: str, index: _Index) -> None:
        if self._open.get(vault) is index:
            size = _EMPTY_BYTES + index.names.size
            self._budget.use(("links", vault), size, partial(self._drop, vault))

    def _drop(self, vault: str) -> None:
        del self._open[vault]
        self._budget.release(("links", vault))


class LinkView:
    """Nothing comes out of it that `Vault.sees` refuses: a hidden asset is as if it were not."""

    def __init__(self, vault: Vault, names: Names) -> None:
        self._sees, self._names = vault.sees, names

    @classmethod
    async def of_stored_links(cls, vault: Vault, asset: str | None) -> "LinkView":
        """Know only of one asset and of those that it is linked to, which needs no index."""
        names, vault = Names(), vault.abridged(_OPENING)
        own = await vault.heads([asset] if asset else [])
        heads = await vault.heads([a for h in own for a in (h.stamp.asset, *h.content.links)])
        stored = [StoredRevision(head.stamp, head.content) for head in heads]
        for entry in await asyncio.to_thread(_entries_of, stored):
            names.add(entry)
        return cls(vault, names)

    def find(self, name: str, origin: Entry) -> Entry | None:
        return self._names.find(name, origin, self._sees)

    def entry(self, asset: str) -> Entry | None:
        entry = self._names.entries.get(asset)
        return entry if entry and self._sees(entry.guard) else None

    def entries(self) -> list[Entry]:
        return [entry for entry in self._names.entries.values() if self._sees(entry.guard)]

    def targets_of(self, origin: Entry) -> list[Entry]:
        """What its text links to, in that order, then what it is linked to besides."""
        named = (self.find(name, origin) for name in origin.linked_names)
        found = (*named, *map(self.entry, origin.links))
        return list({each.id: each for each in found if each and each.id != origin.id}.values())

    def origins_of(self, targets: list[Entry]) -> list[Entry]:
        """What links to any of these."""
        ids = {target.id for target in targets}
        keys = {key for target in targets for key in target.keys()}  # noqa: SIM118
        naming = {asset for key in keys for asset in self._names.mentions.get(key, ())}
        return [
            entry
            for entry in self._names.entries.values()
            if (entry.id in naming or not ids.isdisjoint(entry.links))
            and self._sees(entry.guard)
            and any(target.id in ids for target in self.targets_of(entry))
        ]


def _entries_of(heads: list[StoredRevision]) -> list[Entry]:
    return [
        Entry.of(head.stamp.asset, head.content)
        for head in heads
        if head.content and not (head.stamp.deleted or head.content.shelf)
    ]
