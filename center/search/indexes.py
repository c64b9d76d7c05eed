"""One index for each vault in use: built on first use, and evicted when idle.

Each fence has an index of its own, so that no score or correction depends on what is outside it.
"""

from typing import TYPE_CHECKING

from center.access.fence import Fence
from center.ports import Clock
from center.search.embedder import Embedder
from center.vault.ledger import Ledger

if TYPE_CHECKING:
    from center.search.vault_index import VaultIndex

_IDLE_SECONDS = 30 * 60
_MAX_OPEN = 64
_Key = tuple[str, Fence | None]


class Indexes:
    def __init__(self, clock: Clock, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._clock = clock
        self._open: dict[_Key, VaultIndex] = {}  # The least recently used comes first.

    async def current(self, ledger: Ledger, fence: Fence | None = None) -> "VaultIndex":
        from center.search.vault_index import VaultIndex  # NumPy waits for the first search.

        index = self._open.pop((ledger.vault, fence), None)
        if index is None or index.keywords.is_mostly_dead:
            index = VaultIndex(ledger.vault, self._embedder, fence)
        if len(self._open) >= _MAX_OPEN:
            del self._open[next(iter(self._open))]
        self._open[ledger.vault, fence] = index
        index.used_at = self._clock()
        await index.catch_up(ledger)
        return index

    def evict_idle(self) -> None:
        cutoff = self._clock() - _IDLE_SECONDS
        used = {key: index for key, index in self._open.items() if index.used_at > cutoff}
        if len(used) < len(self._open) or not used:
            self._keep_only(used)

    def use(self, embedder: Embedder) -> None:
        """Search by meaning from now on. Each index is built again on its next use."""
        self._embedder = embedder
        self.drop_all()

    def drop_all(self) -> None:
        self._keep_only({})

    def _keep_only(self, kept: dict[_Key, "VaultIndex"]) -> None:
        self._open = kept
        if self._embedder:
            self._embedder.encoded.cache_clear()
