"""One vault's vectors in memory, and how close each note is to a text."""

from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from center.search.calibration import CENTRING, Calibration
from center.search.keywords import Mask
from center.search.neighbours import Scores

_PRIOR_NOTES = 5
_STALE_SHARE = 0.02


@dataclass(frozen=True)
class Closeness:
    """One of each for every slot."""

    cosines: Scores
    """Without what all the vault's notes share, such as a name. It is 0 at the least."""
    is_related: Mask
    has_vector: Mask


@dataclass(frozen=True)
class Gist:
    """What one note is about, for comparing it with another."""

    vector: NDArray[np.float32]
    centred: NDArray[np.float32]
    calibration: Calibration

    @property
    def change(self) -> float:
        """How much it reads like news that something has changed. Most notes are near 0."""
        return float((self.vector - self.calibration.centre) @ self.calibration.change)

    def cosine(self, other: "Gist") -> float:
        return float(self.centred @ other.centred)

    def is_related_to(self, other: "Gist") -> bool:
        return float(self.vector @ other.vector) >= self.calibration.least_related


class Vectors:
    """A long note has several, and is as close as the closest of them."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._values = array("f")
        self._slots = array("q")
        self._first_rows: dict[int, int] = {}
        self._centre = np.float32(CENTRING) * calibration.centre
        self._towards_centre = np.zeros(0, np.float32)
        self._centred_at = (0, 0)

    def add(self, slot: int, stored: bytes) -> None:
        values = np.frombuffer(stored, "<f2").astype(np.float32)
        self._first_rows[slot] = len(self._slots)
        self._values.frombytes(values.tobytes())
        self._slots.extend([slot] * (len(values) // len(self._centre)))

    def centred(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        moved = vector - self._centre
        unit: NDArray[np.float32] = moved / np.linalg.norm(moved)
        return unit

    def gist_of(self, slot: int) -> Gist | None:
        """Of the note's start, if it has a vector."""
        if (row := self._first_rows.get(slot)) is None:
            return None
        size = len(self._centre)
        vector = np.array(self._values[row * size : (row + 1) * size], np.float32)
        return Gist(vector, self.centred(vector), self._calibration)

    def of_parts(self, slot: int, text: NDArray[np.float32]) -> list[float]:
        """Give the cosine of each of one note's vectors with a text's, in their order."""
        rows = np.frombuffer(self._values, np.float32).reshape(-1, len(text))
        cosines: list[float] = (rows[np.frombuffer(self._slots, np.int64) == slot] @ text).tolist()
        return cosines

    def closeness(self, text: NDArray[np.float32], live: Mask) -> Closeness:
        rows = np.frombuffer(self._values, np.float32).reshape(-1, len(text))
        slots = np.frombuffer(self._slots, np.int64)
        self._follow_centre(rows, slots, live)
        centre, towards, plain = self._centre, self._towards_centre, rows @ text
        # The cosine of (row - centre) and (text - centre), without a second copy of the rows.
        size = centre @ centre
        lengths = np.sqrt((1 - 2 * towards + size) * (1 - 2 * (text @ centre) + size))
        cosines = np.zeros(len(live), np.float32)
        np.maximum.at(cosines, slots, (plain - towards - text @ centre + size) / lengths)
        is_related, has_vector = np.zeros_like(live), np.zeros_like(live)
        is_related[slots[plain >= self._calibration.least_related]] = True
        has_vector[slots] = True
        return Closeness(cosines, is_related, has_vector)

    def _follow_centre(
        self, rows: NDArray[np.float32], slots: NDArray[np.int64], live: Mask
    ) -> None:
        """Move the centre to the live notes' mean, once enough has changed to pay for that."""
        count = int(np.count_nonzero(live[slots]))
        state = len(rows), len(rows) - count
        if sum(state) - sum(self._centred_at) > _STALE_SHARE * count:
            weights = (live[slots] / np.bincount(slots)[slots]).astype(np.float32)
            total = weights @ rows + _PRIOR_NOTES * self._calibration.centre
            self._centre = total * np.float32(CENTRING / (weights.sum() + _PRIOR_NOTES))
            self._towards_centre, self._centred_at = np.zeros(0, np.float32), state
        if len(added := rows[len(self._towards_centre) :]):
            self._towards_centre = np.concatenate((self._towards_centre, added @ self._centre))
