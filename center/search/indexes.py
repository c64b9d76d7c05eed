"""The indexes that are in memory: loaded on first use, and evicted when idle or for room.

Each fence has an index of its own, so that no score or correction depends on what is outside it.
"""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from center.access.fence import Fence
from center.errors import CenterError
from center.ports import Clock
from center.search.embedder import Embedder
from center.search.keeper import Keeper, is_much
from center.store.store import Store, storage_failures
from center.vault.ledger import Ledger
from center.vault.memory_budget import MemoryBudget

if TYPE_CHECKING:
    from center.search.vault_index import VaultIndex

_IDLE_SECONDS = 30 * 60
_FAR_BEHIND = 16_384  # Changes. Most of so many are in kept parts by now.
_MODEST_CHANGES, _MOMENT_SECONDS = 16_384, 0.2
_Key = tuple[str, Fence | None]


class Indexes:
    def __init__(
        self,
        clock: Clock,
        embedder: Embedder | None,
        keeper: Keeper | None = None,
        budget: MemoryBudget | None = None,
    ) -> None:
        """Without a `keeper`, every index is built from the ledger."""
        self.budget = budget or MemoryBudget()
        self._embedder = embedder
        self._clock = clock
        self._keeper = keeper
        self._open: dict[_Key, VaultIndex] = {}
        self._opening: dict[_Key, asyncio.Task[VaultIndex]] = {}
        self._tasks: set[asyncio.Task[VaultIndex]] = set()

    @property
    def bytes_held(self) -> int:
        """About how much memory all that share the budget take."""
        return self.budget.bytes_held

    async def current(self, ledger: Ledger, fence: Fence | None = None) -> "VaultIndex":
        """Give the index with every change so far, however long that takes."""
        key = ledger.vault, fence
        whole = Ledger(ledger.sql, ledger.vault, ledger.keys)  # The caller's may cut bodies.
        index = self._open.get(key)
        if index and await index.catch_up(whole, _FAR_BEHIND) and not index.is_wasteful:
            self._count(key, index)
            return index
        while True:
            if index:
                self._drop(key, index)
                self._forget_encoded_texts()  # One may be a purged note's.
            anew = bool(index and index.keywords.is_mostly_dead)
            del index  # Or it would take its memory beside the new one.
            index = self._open.get(key) or await asyncio.shield(self._opened(whole, fence, anew))
            if await index.catch_up(whole):
                self._count(key, index)
                await self.budget.give_back()
                return index

    async def current_if_quick(self, ledger: Ledger, fence: Fence | None) -> "VaultIndex | None":
        """Give it only if that takes a moment. Otherwise get it ready in the background."""
        key = ledger.vault, fence
        whole = Ledger(ledger.sql, ledger.vault, ledger.keys)
        index, end = self._open.get(key), await ledger.sequence()
        after = index.sequence if index else 0
        if not await is_much(whole, after, end):
            if index is None:
                return await self.current(ledger, fence)
            if await index.catch_up(whole) and not index.is_wasteful:
                self._count(key, index)
                return index
        ready = next((task for task in self._tasks if task.get_name() == repr(key)), None)
        if ready is None:
            ready = self._watch(asyncio.create_task(self.current(ledger, fence), name=repr(key)))
        # Or a modest vault's first save after each idle spell would be compared with nothing.
        if end <= _MODEST_CHANGES and (await asyncio.wait([ready], timeout=_MOMENT_SECONDS))[0]:
            return None if ready.exception() else await self.current(ledger, fence)
        return None

    async def sweep(self) -> None:
        """Drop the indexes that are idle or hold a purged note, and keep what is new."""
        self.evict_idle()
        if not self._keeper or self._keeper.store.is_locked:
            return
        store = self._keeper.store
        for key in list(self._open):
            with suppress(CenterError), storage_failures():
                await self._drop_if_purged(key, store)
        await self.budget.give_back()
        self._keeper.keep_all(self._embedder)

    def evict_idle(self) -> None:
        cutoff = self._clock() - _IDLE_SECONDS
        idle = {key: index for key, index in self._open.items() if index.used_at <= cutoff}
        for key, index in idle.items():
            self._drop(key, index)
        if idle or not self._open:
            self._forget_encoded_texts()

    def use(self, embedder: Embedder) -> None:
        """Search by meaning from now on. Each index is loaded again on its next use."""
        self._embedder = embedder
        self.drop_all()

    def drop_all(self) -> None:
        self._opening.clear()  # What they load is then not held.
        for key, index in list(self._open.items()):
            self._drop(key, index)
        self._forget_encoded_texts()

    async def settle(self) -> None:
        """Wait for what is being loaded or kept."""
        while self._tasks:
            await asyncio.wait(self._tasks)
        if self._keeper:
            await self._keeper.settle()

    async def close(self) -> None:
        if self._keeper:
            await self._keeper.close()
        await self.settle()

    async def _drop_if_purged(self, key: _Key, store: Store) -> None:
        ledger = Ledger(store.database, key[0], await store.vault_keys(store.database, key[0]))
        if (index := self._open.get(key)) and await index.has_outlived_a_note(ledger):
            self._drop(key, index)
            self._forget_encoded_texts()

    def _forget_encoded_texts(self) -> None:
        if self._embedder:
            self._embedder.encoded.cache_clear()

    def _opened(
        self, ledger: Ledger, fence: Fence | None, anew: bool
    ) -> "asyncio.Task[VaultIndex]":
        """All who ask meanwhile share one load, and it goes on if they give up."""
        key = ledger.vault, fence
        if key not in self._opening:
            self._opening[key] = self._watch(asyncio.create_task(self._load(ledger, fence, anew)))
        return self._opening[key]

    async def _load(self, ledger: Ledger, fence: Fence | None, anew: bool) -> "VaultIndex":
        from center.search.vault_index import VaultIndex  # NumPy waits for the first search.

        key = ledger.vault, fence
        try:
            index = VaultIndex(ledger.vault, self._embedder, fence)
            if keeper := self._keeper:
                # Not in the caller's transaction, which may end before this does.
                outside = Ledger(keeper.store.database, ledger.vault, ledger.keys)
                await index.load(outside, keeper, anew=anew)
        finally:
            if is_wanted := self._opening.get(key) is asyncio.current_task():
                del self._opening[key]
        if is_wanted:
            self._open[key] = index
            self._count(key, index)
        return index

    def _watch(self, task: "asyncio.Task[VaultIndex]") -> "asyncio.Task[VaultIndex]":
        """A failure is for whoever waits. If nobody does, the next search meets it again."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    def _count(self, key: _Key, index: "VaultIndex") -> None:
        if self._open.get(key) is index:
            index.used_at = self._clock()
            self.budget.use(key, index.bytes_held, partial(self._drop, key, index))

    def _drop(self, key: _Key, index: "VaultIndex") -> None:
        if self._open.get(key) is index:
            del self._open[key]
            self.budget.release(key)
