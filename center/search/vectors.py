"""One vault's vectors in memory, and how close each note is to a text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from center.search.calibration import CENTRING, Calibration
from center.search.growing import Growing
from center.search.keywords import Mask, best
from center.search.neighbours import Scores, Slots
from center.search.vector_part import signs_of

_PRIOR_NOTES = 5
_STALE_SHARE = 0.02
_MOST_SCANNED = 2**17
"""Among more vectors than this, only the likeliest are compared in full."""
_CLOSEST_IN_SIGNS, _BEST_IN_KEYWORDS = 8192, 1024
_SAMPLED = 16
_ENOUGH_FOR_A_MEAN = 2**17
_BLOCK = 512  # Rows. As floats they fit in the processor's cache.
_SIGNS_BLOCK = 2**15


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
    """A long note has several, in consecutive rows, and is as close as the closest of them."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        dimensions = len(calibration.centre)
        self._codes = Growing(np.int8, dimensions)
        self._scales = Growing(np.float32)
        self._signs = [Growing(np.uint64) for _ in range(0, dimensions, 64)]
        self._slots = Growing(np.intp)
        self._first_rows = Growing(np.int32)  # By slot.
        self._row_counts = Growing(np.int32)
        self._centre = np.float32(CENTRING) * calibration.centre
        self._centred_at = (0, 0)

    def __len__(self) -> int:
        return len(self._slots.values)

    @property
    def bytes_held(self) -> int:
        by_slot = self._first_rows.values.nbytes + self._row_counts.values.nbytes
        return by_slot + sum(column.values.nbytes for column in self._columns())

    def reserve(self, count: int) -> None:
        for column in self._columns():
            column.reserve(count)

    def _columns(self) -> list[Growing[Any]]:
        return [self._codes, self._scales, self._slots, *self._signs]

    def extend(self, slots: Slots, rows: NDArray[np.void]) -> None:
        """Add compact vectors, each for the slot beside it."""
        if (more := int(slots.max(initial=-1)) + 1 - len(self._first_rows.values)) > 0:
            self._first_rows.extend(np.zeros(more, np.int32))
            self._row_counts.extend(np.zeros(more, np.int32))
        firsts = np.flatnonzero(np.diff(slots, prepend=-1))
        self._first_rows.values[slots[firsts]] = len(self) + firsts
        self._row_counts.values[slots[firsts]] = np.diff(firsts, append=len(slots))
        self._codes.extend(rows["codes"])
        self._scales.extend(rows["scale"])
        for word, signs in enumerate(self._signs):
            signs.extend(rows["signs"][:, word])
        self._slots.extend(slots)

    def has_vector(self, slot_count: int) -> Mask:
        marks = np.zeros(slot_count, np.bool_)
        marks[: len(self._row_counts.values)] = self._row_counts.values > 0
        return marks

    def centred(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        moved = vector - self._centre
        unit: NDArray[np.float32] = moved / np.linalg.norm(moved)
        return unit

    def gist_of(self, slot: int) -> Gist | None:
        """Of the note's start, if it has a vector."""
        if slot >= len(self._row_counts.values) or not self._row_counts.values[slot]:
            return None
        row = self._first_rows.values[slot]
        vector = self._codes.values[row] * self._scales.values[row]
        return Gist(vector, self.centred(vector), self._calibration)

    def of_parts(self, slot: int, text: NDArray[np.float32]) -> list[float]:
        """Give the cosine of each of one note's vectors with a text's, in their order."""
        [cosines] = self._products(self._rows_of(np.array([slot])), text)
        return list(map(float, cosines))

    def closeness(
        self, text: NDArray[np.float32], live: Mask, among: Mask, keyword_scores: Scores
    ) -> Closeness:
        """In a large vault, a note has a cosine only if it is `among` those that are wanted, and
        close to the text by its signs or high by its keywords.
        """
        self._follow_centre(live)
        rows = self._likeliest(text, among, keyword_scores) if len(self) > _MOST_SCANNED else None
        centre, slots = self._centre, self._slots.values[slice(None) if rows is None else rows]
        plain, towards = self._products(rows, text, centre)
        # The cosine of (row - centre) and (text - centre), without a second copy of the rows.
        size = centre @ centre
        lengths = np.sqrt((1 - 2 * towards + size) * (1 - 2 * (text @ centre) + size))
        cosines, is_related = np.zeros(len(live), np.float32), np.zeros(len(live), np.bool_)
        np.maximum.at(cosines, slots, (plain - towards - text @ centre + size) / lengths)
        is_related[slots[plain >= self._calibration.least_related]] = True
        return Closeness(cosines, is_related, self.has_vector(len(live)))

    def _rows_of(self, slots: Slots) -> Slots:
        slots = slots[(slots >= 0) & (slots < len(self._row_counts.values))]
        counts = self._row_counts.values[slots]
        shifts = self._first_rows.values[slots] - (counts.cumsum() - counts)
        rows: Slots = np.arange(counts.sum()) + shifts.repeat(counts)
        return rows

    def _products(self, rows: Slots | None, *vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each of the vectors, its product with each of those rows, or with all."""
        chosen = slice(None) if rows is None else rows
        codes = self._codes.values[chosen]
        products = np.empty((len(vectors), len(codes)), np.float32)
        for block, floats in _as_floats(codes):
            for vector, its in zip(vectors, products, strict=True):
                its[block] = floats @ vector
        products *= self._scales.values[chosen]
        return products

    def _likeliest(self, text: NDArray[np.float32], among: Mask, keyword_scores: Scores) -> Slots:
        asked = signs_of(text[None], self._calibration.centre)[0]
        differing = np.zeros(len(self), np.uint16)
        for start in range(0, len(self), _SIGNS_BLOCK):
            block = slice(start, start + _SIGNS_BLOCK)
            for signs, word in zip(self._signs, asked, strict=True):
                differing[block] += np.bitwise_count(signs.values[block] ^ word)
        slots, rank = self._slots.values, _CLOSEST_IN_SIGNS // _SAMPLED
        sample = differing[::_SAMPLED][among[slots[::_SAMPLED]]]
        most = np.partition(sample, rank)[rank] if len(sample) > rank else len(text)
        rows = np.flatnonzero(differing <= most)
        rows = rows[among[slots[rows]]]
        if len(rows) > 2 * _CLOSEST_IN_SIGNS:  # Many are as close as one another.
            rows = rows[np.argpartition(differing[rows], _CLOSEST_IN_SIGNS)[:_CLOSEST_IN_SIGNS]]
        worded = np.array(best(keyword_scores, among, _BEST_IN_KEYWORDS), np.intp)
        return np.concatenate((rows, self._rows_of(worded)))

    def _follow_centre(self, live: Mask) -> None:
        """Move the centre to the live notes' mean, once enough has changed to pay for that."""
        slots = self._slots.values
        count = len(slots) - len(self._rows_of(np.flatnonzero(~live)))
        state = len(slots), len(slots) - count
        if sum(state) - sum(self._centred_at) > _STALE_SHARE * count:
            some = slice(None, None, 1 + len(slots) // _ENOUGH_FOR_A_MEAN)
            weights = (live[slots[some]] / self._row_counts.values[slots[some]]).astype(np.float32)
            scaled = weights * self._scales.values[some]
            total = _PRIOR_NOTES * self._calibration.centre
            for block, floats in _as_floats(self._codes.values[some]):
                total = total + scaled[block] @ floats
            self._centre = total * np.float32(CENTRING / (weights.sum() + _PRIOR_NOTES))
            self._centred_at = state


def _as_floats(codes: NDArray[np.int8]) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    for start in range(0, len(codes), _BLOCK):
        block = slice(start, start + _BLOCK)
        yield block, codes[block].astype(np.float32)
