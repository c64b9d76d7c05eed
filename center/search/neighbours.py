"""Lets a note borrow from those saved around it, but only where neighbours are related.

In a conversation or a diary, what a note is about is often named in the one before. Among
unrelated facts it is not. The index tells them apart by measuring: do uncommon words recur in
adjacent notes more often than chance would have them?
"""

from array import array
from collections.abc import Iterable, Sequence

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
        takers, lent = self.lent(slots, scores)
        if not len(takers):
            return slots, scores
        return greatest_by_slot((slots, takers), (scores, lent))

    def lent(self, slots: Slots, scores: Scores) -> tuple[Slots, Scores]:
        """Each slot that borrows from these, with the best of its shares of their scores."""
        offered = scores * self.relatedness(slots)
        lenders, offered = slots[offered > 0], offered[offered > 0]
        takers = np.add.outer(list(SHARES), lenders)
        shares = np.outer(np.array(list(SHARES.values()), np.float32), offered)
        exists = (takers >= 0) & (takers < len(self._relatedness))
        return greatest_by_slot([takers[exists]], [shares[exists]])


def greatest_by_slot(slots: Sequence[Slots], scores: Sequence[Scores]) -> tuple[Slots, Scores]:
    """Give each slot once, in order, with the greatest of its scores. None may be negative."""
    # Such floats sort as their bits do. One sort costs less than an array as long as the vault.
    pairs = np.concatenate(slots, dtype=np.int64) << 32
    pairs |= np.concatenate(scores, dtype=np.float32).view(np.uint32)
    pairs.sort()
    ordered = pairs >> 32
    is_last = np.ones(len(pairs), np.bool_)
    is_last[:-1] = ordered[:-1] != ordered[1:]
    return ordered[is_last], pairs[is_last].astype(np.uint32).view(np.float32)
