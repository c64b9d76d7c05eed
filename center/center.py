"""The Center's parts, put together around one store."""

from center.operations import OPERATIONS
from center.search.indexes import Indexes
from center.store.store import Store
from center.vault.dispatcher import Dispatcher


class Center:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._indexes = Indexes(store.clock)
        self.dispatcher = Dispatcher(store, OPERATIONS.values(), [self._indexes])

    async def sweep(self) -> None:
        self._indexes.evict_idle()
