"""A NumPy array that can be appended to."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item", bound=np.generic)


class Growing(Generic[Item]):
    """Keeps room to spare. `values` that were taken earlier stay valid as it grows."""

    def __init__(self, kind: type[Item], *row_shape: int) -> None:
        self._room: NDArray[Item] = np.empty((0, *row_shape), kind)
        self.values = self._room

    def reserve(self, count: int) -> None:
        """Make room for that many rows in all. Room takes no memory until it is filled."""
        if count > len(self._room):
            self._room = np.empty((count + count // 4, *self._room.shape[1:]), self._room.dtype)
            self._room[: len(self.values)] = self.values
            self.values = self._room[: len(self.values)]

    def extend(self, added: NDArray[np.generic]) -> None:
        start, end = len(self.values), len(self.values) + len(added)
        self.reserve(end)
        self._room[start:end] = added
        self.values = self._room[:end]
