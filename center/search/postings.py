"""For each term, the slots that hold it and how often. Notes are merged in many at a time."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from center.search.neighbours import Neighbours, Scores, Slots
from center.search.vocabulary import Vocabulary

_COUNT_BITS = 8
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_MAX_STAGED = 250_000  # Terms. Merging this many holds the event loop for about 50 ms.


class Postings:
    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self.neighbours = Neighbours()
        self._entries: list[array[int]] = []  # By a term's number. A slot and a count in each.
        self._merged_slots = 0
        self._staged = array("I")
        self._staged_sizes: list[int] = []

    def stage(self, terms: "array[int]") -> None:
        """The next slot's terms, by their numbers. They are found after `merge`."""
        self._staged += terms
        self._staged_sizes.append(len(terms))
        if len(self._staged) >= _MAX_STAGED:
            self.merge()

    def merge(self) -> None:
        if not self._staged_sizes:
            return
        new = np.arange(self._merged_slots, self._merged_slots + len(self._staged_sizes))
        pairs = np.array(self._staged).astype(np.int64) << 32 | new.repeat(self._staged_sizes)
        pairs, counts = np.unique(pairs, return_counts=True)
        numbers, slots = pairs >> 32, pairs & 0xFFFFFFFF
        starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        sizes = np.diff(starts, append=len(slots))
        self._entries += (array("I") for _ in range(len(self.vocabulary) - len(self._entries)))
        postings = list(map(self._entries.__getitem__, numbers[starts].tolist()))

        # For each pair: how many earlier notes hold its term, and the latest of them.
        known = np.fromiter(map(len, postings), np.int64)
        earlier = np.arange(len(slots)) + (known - starts).repeat(sizes)
        latest = np.empty_like(slots)
        latest[1:] = slots[:-1]
        latest[starts] = [posting[-1] >> _COUNT_BITS if posting else 0 for posting in postings]
        self.neighbours.measure(new, slots, earlier, latest)

        raw = (slots << _COUNT_BITS | np.minimum(counts, _MAX_COUNT)).astype(np.uint32).tobytes()
        cuts = [*(4 * starts).tolist(), len(raw)]
        for posting, start, end in zip(postings, cuts, cuts[1:], strict=False):
            posting.frombytes(raw[start:end])
        self._merged_slots += len(new)
        self._staged, self._staged_sizes = array("I"), []

    def size(self, terms: Iterable[str]) -> int:
        return sum(len(self._of(term)) for term in terms)

    def newest_first(self, term: str) -> Iterator[int]:
        return (entry >> _COUNT_BITS for entry in reversed(self._of(term)))

    def holders(self, term: str) -> tuple[Slots, Scores]:
        entries = np.frombuffer(self._of(term), np.uint32)
        return (entries >> _COUNT_BITS).astype(np.intp), (entries & _MAX_COUNT).astype(np.float32)

    def _of(self, term: str) -> "array[int]":
        number = self.vocabulary.get(term, len(self._entries))
        return self._entries[number] if number < len(self._entries) else array("I")
