"""For each term, the slots that hold it and how often."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from center.search import word_lists
from center.search.neighbours import Neighbours, Scores, Slots
from center.search.recent import Recent
from center.search.runs import COUNT_BITS, MAX_COUNT, Entries, Run, hashes_of

_MAX_JOINED = 100_000  # Entries. Joining this many holds the event loop for about 20 ms.
_TIER = 4
_MAX_RUNS = 32
_BLOCK = 2**16


class Postings:
    """A few runs, the oldest and largest first. Small ones are joined as they come."""

    def __init__(self) -> None:
        self.neighbours = Neighbours()
        self.count = 0
        self._runs: list[Run] = []
        self._recent_spans = Recent[str, list[tuple[Run, range]]]()

    @property
    def bytes_held(self) -> int:
        return sum(run.bytes_held for run in self._runs) + self._recent_spans.bytes_held

    @property
    def is_scattered(self) -> bool:
        return len(self._runs) > _MAX_RUNS

    def extend(self, runs: Sequence[Run], new: Slots) -> None:
        """Take in the terms of the `new` slots, which follow all others."""
        if not len(new):
            return
        run, earlier = Run.joined(runs, self._runs[:1]), list(self._runs)
        self.neighbours.measure_blocks(new, self._recurrences(run))
        self.count += len(run.entries)
        if not len(run.entries):
            return
        while earlier and len(earlier[-1].entries) <= _TIER * len(run.entries):
            if len(earlier[-1].entries) + len(run.entries) > _MAX_JOINED:
                break
            run = Run.joined([earlier.pop(), run])
        self._runs = [*earlier, run]
        self._recent_spans.clear()

    def size(self, terms: Iterable[str]) -> int:
        return sum(len(span) for term in terms for _, span in self._spans(term))

    def size_among(self, term: str, marked: NDArray[np.bool_]) -> int:
        """Count the marked slots that hold it."""
        count = 0
        for run, span in self._spans(term):
            places = run.entries[span.start : span.stop] >> COUNT_BITS
            count += int(np.count_nonzero(marked[run.first_slot :].take(places)))
        return count

    def newest_first(self, term: str) -> Iterator[int]:
        for run, span in reversed(self._spans(term)):
            for place in reversed(span):
                yield (run.entries.item(place) >> COUNT_BITS) + run.first_slot

    def holders(self, term: str) -> tuple[Slots, Scores]:
        slots: list[Slots] = [np.empty(0, np.intp)]
        counts: list[Entries] = [np.empty(0, np.uint32)]
        for run, span in self._spans(term):
            entries = run.entries[span.start : span.stop]
            slots.append(run.slots_of(entries))
            counts.append(entries & np.uint32(MAX_COUNT))
        return np.concatenate(slots), np.concatenate(counts, dtype=np.float32)

    def completions(self, term: str) -> list[str]:
        return word_lists.completions(self._word_lists(), term)

    def compounds(self, term: str) -> list[str]:
        return word_lists.compounds(self._word_lists(), term)

    def corrections(self, term: str) -> list[str]:
        letters = {letter for run in self._runs for letter in run.letters}
        return word_lists.corrections(self._word_lists(), term, letters, self._known_among)

    def _spans(self, term: str) -> list[tuple[Run, range]]:
        return self._recent_spans.answer(term, self._find_spans)

    def _find_spans(self, term: str) -> list[tuple[Run, range]]:
        hashed = hashes_of([term]).item()
        return [(run, span) for run in self._runs if (span := run.span(hashed))]

    def _word_lists(self) -> list[bytes]:
        return [run.words for run in self._runs]

    def _known_among(self, terms: list[str]) -> Iterable[str]:
        hashes, is_known = hashes_of(terms), np.zeros(len(terms), np.bool_)
        for run in self._runs:
            is_known |= run.find(hashes)[0]
        return compress(terms, is_known.tolist())

    def _recurrences(self, run: Run) -> Iterator[tuple[Slots, Slots, Slots]]:
        """For each entry of a new run: its slot, how many earlier notes hold its term, and the
        latest of them. It goes by blocks of whole terms, which take little memory.
        """
        cuts = run.starts.searchsorted(np.arange(0, len(run.entries), _BLOCK, dtype=np.uint32))
        for first, last in pairwise(sorted({*cuts.tolist(), len(run.hashes)})):
            bounds = run.starts[first : last + 1].astype(np.intp)
            slots = run.slots_of(run.entries[bounds[0] : bounds[-1]])
            starts = bounds[:-1] - bounds[0]
            known, latest = np.zeros_like(starts), np.zeros_like(slots)
            latest[1:] = slots[:-1]
            for old in self._runs:
                has, places = old.find(run.hashes[first:last])
                ends = old.starts[places + 1]
                known[has] += ends - old.starts[places]
                latest[starts[has]] = old.slots_of(old.entries[ends - 1])
            yield slots, np.arange(len(slots)) + (known - starts).repeat(np.diff(bounds)), latest
