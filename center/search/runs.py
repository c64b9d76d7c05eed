"""The terms of consecutive notes, in flat arrays that are stored as they are used.

A term is known by a 64-bit hash, so that an id costs no more than a short word.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import blake2b

import msgspec
import numpy as np
from numpy.typing import NDArray

from center.search.word_lists import letters_in, terms_in

COUNT_BITS = 8
MAX_COUNT = (1 << COUNT_BITS) - 1

Hashes = NDArray[np.uint64]
Entries = NDArray[np.uint32]
"""A slot and a count in each."""


def hashes_of(terms: Iterable[str]) -> Hashes:
    digests = [blake2b(term.encode(), digest_size=8).digest() for term in terms]
    return np.frombuffer(b"".join(digests), np.uint64)


class StoredRun(msgspec.Struct, frozen=True):
    hashes: bytes
    starts: bytes
    entries: bytes
    words: bytes
    word_places: bytes
    """For each line of `words`, the place of its term among the hashes."""

    @classmethod
    def of(cls, hashes: Hashes, entries: Entries, words: bytes) -> "StoredRun":
        """Sort entries by their terms. They come in the order of their slots, and may repeat."""
        order = np.argsort(hashes, kind="stable")
        hashes, entries = hashes[order], entries[order]
        slots = entries >> COUNT_BITS
        firsts = np.flatnonzero(_is_first(hashes) | _is_first(slots))
        counts = np.minimum(np.add.reduceat(entries & MAX_COUNT, firsts), MAX_COUNT)
        hashes, entries = hashes[firsts], (slots[firsts] << COUNT_BITS | counts).astype(np.uint32)
        starts = np.flatnonzero(_is_first(hashes))
        bounds = np.append(starts, len(entries)).astype(np.uint32)
        hashes = hashes[starts]
        places = hashes.searchsorted(hashes_of(terms_in(words))).astype(np.uint32)
        return cls(hashes.tobytes(), bounds.tobytes(), entries.tobytes(), words, places.tobytes())


class Run:
    """The entries of the term `hashes[n]` lie from `starts[n]` to `starts[n + 1]`.

    Their slots count from `first_slot`.
    """

    def __init__(
        self,
        hashes: Hashes,
        starts: Entries,
        entries: Entries,
        words: bytes,
        word_places: Entries,
        first_slot: int,
    ) -> None:
        self.hashes, self.starts, self.entries = hashes, starts, entries
        self.words, self.word_places = words, word_places
        self.first_slot = first_slot
        self._hashes, self._starts = hashes.data, starts.data  # Quicker for one term at a time.

    @classmethod
    def of(cls, stored: StoredRun, first_slot: int) -> "Run":
        starts, entries = (np.frombuffer(raw, np.uint32) for raw in (stored.starts, stored.entries))
        hashes = np.frombuffer(stored.hashes, np.uint64)
        word_places = np.frombuffer(stored.word_places, np.uint32)
        return cls(hashes, starts, entries, stored.words, word_places, first_slot)

    @classmethod
    def joined(cls, runs: Sequence["Run"], earlier: Sequence["Run"] = ()) -> "Run":
        """Make one run of consecutive ones. It need not list the words that `earlier` ones do."""
        if len(runs) == 1:
            return runs[0]
        hashes = np.concatenate([run.hashes for run in runs])
        hashes.sort()
        hashes = hashes[_is_first(hashes)]
        places = [hashes.searchsorted(run.hashes).astype(np.int32) for run in runs]
        starts = np.zeros(len(hashes) + 1, np.uint32)
        for run, at in zip(runs, places, strict=True):
            starts[1:][at] += run.sizes()
        np.cumsum(starts, out=starts)
        entries, free = np.empty(starts[-1], np.uint32), starts[:-1].astype(np.intp)
        for run, at in zip(runs, places, strict=True):
            sizes, shift = run.sizes(), (run.first_slot - runs[0].first_slot) << COUNT_BITS
            to = (free[at] - run.starts[:-1]).repeat(sizes) + np.arange(len(run.entries))
            entries[to] = run.entries + np.uint32(shift)
            free[at] += sizes
        is_listed = np.zeros(len(hashes), np.bool_)
        for run in earlier:
            is_listed |= run.find(hashes)[0]
        words, word_places = _joined_words(runs, places, is_listed)
        return cls(hashes, starts, entries, words, word_places, runs[0].first_slot)

    @property
    def bytes_held(self) -> int:
        arrays = self.hashes, self.starts, self.entries, self.word_places
        return sum(each.nbytes for each in arrays) + len(self.words)

    @cached_property
    def letters(self) -> frozenset[str]:
        return letters_in(self.words)

    def sizes(self) -> Entries:
        return self.starts[1:] - self.starts[:-1]

    def span(self, hashed: int) -> range:
        """Find where one term's entries are."""
        at = bisect_left(self._hashes, hashed)
        if at == len(self._hashes) or self._hashes[at] != hashed:
            return range(0)
        return range(self._starts[at], self._starts[at + 1])

    def find(self, hashes: Hashes) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
        """Say which of these terms it has, and give the place of each that it has."""
        places = np.minimum(self.hashes.searchsorted(hashes), len(self.hashes) - 1)
        has = self.hashes[places] == hashes
        return has, places[has]

    def slots_of(self, entries: Entries) -> NDArray[np.intp]:
        return (entries >> COUNT_BITS).astype(np.intp) + self.first_slot


def _joined_words(
    runs: Sequence[Run], places: Sequence[NDArray[np.int32]], is_listed: NDArray[np.bool_]
) -> tuple[bytes, Entries]:
    """Take each word from the first run that has it. Most of a later run's are then not read."""
    lines, taken = list[bytes](), []
    for run, at in zip(runs, places, strict=True):
        terms = at[run.word_places]
        if len(new := np.flatnonzero(~is_listed[terms])):
            is_listed[terms[new]] = True
            breaks = np.flatnonzero(np.frombuffer(run.words, np.uint8) == ord("\n"))
            starts, ends = np.append(0, breaks + 1)[new], np.append(breaks, len(run.words))[new]
            lines += map(run.words.__getitem__, map(slice, starts.tolist(), ends.tolist()))
        taken.append(terms[new])
    order = sorted(range(len(lines)), key=lines.__getitem__)
    return b"\n".join(map(lines.__getitem__, order)), np.concatenate(taken)[order].astype(np.uint32)


def _is_first(values: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Mark each value that differs from the one before."""
    marks = np.ones(len(values), np.bool_)
    marks[1:] = values[1:] != values[:-1]
    return marks
