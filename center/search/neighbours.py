"""Lets a note borrow from those saved around it, but only where neighbours are related.

In a conversation or a diary, what a note is about is often named in the one before. Among
unrelated facts it is not. The index tells them apart by measuring: do uncommon words recur in
adjacent notes more often than chance would have them?
"""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

UNCOMMON = 0.1
"""A word is uncommon if at most this share of the notes have it."""
_ADJACENT = 2
_WINDOW = 40
_PRIOR_RECURRENCES = 3.0
_UNRELATED, _RELATED = 1.3, 2.0  # Recurrences, as a multiple of chance.
# How much of a match the note that many places later (or earlier) receives.
SHARES = {1: 0.7, -1: 0.5, 2: 0.5, -2: 0.5, 3: 0.3, -3: 0.3, 4: 0.3, -4: 0.3}

Slots = NDArray[np.intp]
Scores = NDArray[np.float32]


class Neighbours:
    def __init__(self) -> None:
        # Running totals, so that any window's sum is one subtraction.
        self._observed = array("d", [0])
        self._expected = array("d", [0])
        self._relatedness = array("f")

    def measure(self, new: Slots, slots: Slots, earlier: Slots, latest: Slots) -> None:
        """Each term of the `new` notes comes as its slot, the number of earlier notes that hold
        it, and the latest of those.
        """
        self.measure_blocks(new, [(slots, earlier, latest)])

    def measure_blocks(self, new: Slots, blocks: Iterable[tuple[Slots, Slots, Slots]]) -> None:
        """Do what `measure` does, for terms that come a block at a time."""
        observed, expected = np.zeros(len(new)), np.zeros(len(new))
        for slots, earlier, latest in blocks:
            is_uncommon = (earlier > 0) & (earlier <= UNCOMMON * slots)
            places = slots - new[0]
            np.add.at(observed, places[is_uncommon & (slots - latest <= _ADJACENT)], 1.0)
            np.add.at(expected, places, (is_uncommon * earlier).astype(np.float64))
        expected /= np.maximum(new, 1)
        for totals, added in (self._observed, observed), (self._expected, _ADJACENT * expected):
            totals.frombytes((totals[-1] + added.cumsum()).tobytes())
        first_affected = max(int(new[0]) - _WINDOW, 0)
        del self._relatedness[first_affected:]
        self._relatedness.frombytes(self._judged(np.arange(first_affected, new[-1] + 1)).tobytes())

    def relatedness(self, slots: Slots | slice) -> Scores:
        """From 0 to 1, for the stretch of notes around each slot."""
        return np.frombuffer(self._relatedness, np.float32)[slots].copy()

    def _judged(self, slots: Slots) -> Scores:
        observed, expected = np.frombuffer(self._observed), np.frombuffer(self._expected)
        start, end = np.clip((slots - _WINDOW, slots + _WINDOW), 0, len(observed) - 1)
        chance = expected[end] - expected[start] + _PRIOR_RECURRENCES
        ratio = (observed[end] - observed[start]) / chance
        related: Scores = np.clip((ratio - _UNRELATED) / (_RELATED - _UNRELATED), 0, 1, dtype="f")
        return related

    def spread(self, slots: Slots, scores: Scores) -> tuple[Slots, Scores]:
        """Each slot in reach, with the best of its own score and its shares of its neighbours'."""
        if not self.relatedness(slots).any():
            return slots, scores
        best = self.lent(slots, scores)
        best[slots] = np.maximum(best[slots], scores)
        reached = np.flatnonzero(best > 0)
        return reached, best[reached]

    def lent(self, slots: Slots, scores: Scores) -> Scores:
        """For every slot, the best of its shares of these slots' scores."""
        offered = scores * self.relatedness(slots)
        lenders, offered = slots[offered > 0], offered[offered > 0]
        count = len(self._relatedness)
        best = np.zeros(count + max(SHARES), np.float32)  # The spare end takes what falls off.
        for distance, share in SHARES.items() if len(lenders) else ():
            best[lenders + distance] = np.maximum(best[lenders + distance], offered * share)
        return best[:count]
