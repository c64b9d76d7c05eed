"""For the few indexed notes that have one: their date, their expiry, and what replaced them."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from center.search.filter import Filter
from center.vault.content import Content
from center.vault.dates import Days, days_of


class Timeline:
    """By slot. A slot is never reused, so nothing need be removed."""

    def __init__(self) -> None:
        self._days: dict[int, Days] = {}
        self._expiries: dict[int, int] = {}
        self._successors: dict[int, str] = {}
        self.replacements: set[str] = set()
        """The assets that have superseded one."""

    def add(self, slot: int, content: Content) -> None:
        if content.date:
            self._days[slot] = days_of(content.date)
        if content.expires:
            self._expiries[slot] = content.expires
        if content.superseded_by:
            self._successors[slot] = content.superseded_by
            self.replacements.add(content.superseded_by)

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
        self, scores: NDArray[np.float32], slots: Mapping[str, int]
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
