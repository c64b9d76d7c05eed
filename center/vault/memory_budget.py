"""One bound on the memory that all of a process's indexes take together."""

import asyncio
import ctypes
import platform
from collections.abc import Callable, Hashable

DEFAULT_BYTES = 512 * 2**20
_WORTH_GIVING_BACK = 4 * 2**20


class MemoryBudget:
    """Evicts the least recently used. The latest always stays, even if it is over by itself."""

    def __init__(self, most_bytes: int = DEFAULT_BYTES) -> None:
        self.most_bytes = most_bytes
        self.bytes_held = 0
        self._bytes_at_giving_back = self._bytes_released = 0
        self._held: dict[Hashable, tuple[int, Callable[[], object]]] = {}  # The oldest is first.

    def use(self, key: Hashable, size: int, evict: Callable[[], object]) -> None:
        """Count an index that was just used, at its present size, and make room for it."""
        self.bytes_held -= self._held.pop(key)[0] if key in self._held else 0
        while self._held and self.bytes_held + size > self.most_bytes:
            oldest, (_, evict_oldest) = next(iter(self._held.items()))
            self.release(oldest)
            evict_oldest()
        self._held[key] = size, evict
        self.bytes_held += size

    def release(self, key: Hashable) -> None:
        """Stop counting an index that its holder has dropped."""
        if key in self._held:
            size, _ = self._held.pop(key)
            self.bytes_held -= size
            self._bytes_released += size

    async def give_back(self) -> None:
        """Return to the system what loading or dropping indexes has freed, which glibc hoards."""
        changed = self._bytes_released + abs(self.bytes_held - self._bytes_at_giving_back)
        if changed >= _WORTH_GIVING_BACK and platform.libc_ver()[0] == "glibc":
            self._bytes_at_giving_back, self._bytes_released = self.bytes_held, 0
            await asyncio.to_thread(ctypes.CDLL(None).malloc_trim, 0)
