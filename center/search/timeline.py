"""For the few indexed notes that have one: their date, their expiry, and what replaced them."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from center.search.filter import Filter
from center.search.keyword_part import KeywordPart
from center.vault.dates import Days


class Timeline:
    """By slot. A slot is never reused, so nothing need be removed."""

    def __init__(self) -> None:
        self._days: dict[int, Days] = {}
        self._expiries: dict[int, int] = {}
        self._successors: dict[int, str] = {}
        self.replacements: set[str] = set()
        """The assets that have superseded one."""

    def extend(self, first_slot: int, part: KeywordPart) -> None:
        self._days.update((first_slot + slot, days) for slot, days in part.days.items())
        self._expiries.update((first_slot + slot, at) for slot, at in part.expiries.items())
        self._successors.update((first_slot + slot, by) for slot, by in part.successors.items())
        self.replacements.update(part.successors.values())

    def __len__(self) -> int:
        return len(self._days) + len(self._expiries) + len(self._successors)

    def narrow(self, mask: NDArray[np.bool_], wanted: Filter) -> None:
        if wanted.about:
            start, end = wanted.about
            dated = np.zeros_like(mask)
            dated[
                [s for s, (first, last) in self._days.items() if first <= end and last >= start]
            ] = True
            mask &= dated
        if (now := wanted.current_at) is not None:
            mask[list(self._successors)] = False
            mask[[slot for slot, expiry in self._expiries.items() if expiry <= now]] = False

    def successions(
        self, scores: NDArray[np.float32 | np.bool_], slots: Mapping[str, int]
    ) -> Iterator[tuple[int, int]]:
        """Each superseded slot that has a score, and the slot of the last in its line."""
        superseded = np.fromiter(self._successors, np.intp)
        for old in superseded[scores[superseded] > 0].tolist():
            slot, passed = old, set[int]()
            while slot in self._successors and slot not in passed:
                passed.add(slot)
                slot = slots.get(self._successors[slot], slot)
            if slot not in passed:
                yield old, slot
