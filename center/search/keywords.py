"""BM25 over an inverted index that takes one note at a time, with nothing to commit."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from center.search.filter import Filter
from center.search.text import Analyzer
from center.vault.content import Content, project_key

_K1, _B = 1.2, 0.5
_HEADLINE_WEIGHT = 3
_MAX_QUERY_TERMS = 64


def analyzed(analyzer: Analyzer, content: Content) -> tuple[Counter[str], int]:
    """A note's terms with their weighted counts, and its length."""
    plain = (content.body, content.notes, content.category, content.project, *content.files)
    counts = Counter(analyzer.terms("\n".join(plain)))
    length = counts.total()
    for term in analyzer.terms("\n".join((content.title, *content.aliases, *content.tags))):
        counts[term] += _HEADLINE_WEIGHT
        length += 1
    counts.update(labelled(content.project, content.tags).keys())
    return counts, length


def labelled(project: str, tags: Iterable[str]) -> dict[str, str]:
    """Filters are terms too. No word has a colon, so a query cannot name one."""
    projects = {f"project:{project_key(project)}": project} if project else {}
    return projects | {f"tag:{tag.casefold()}": tag for tag in tags}


class KeywordIndex:
    """Each version of a note takes a new slot; the slot of the one before is marked dead."""

    def __init__(self) -> None:
        self.assets: list[str] = []
        self.names: dict[str, str] = {}
        self._slots: dict[str, int] = {}
        self._postings: dict[str, array[int]] = {}  # slot, count, slot, count, …
        self._lengths = array("f")
        self._times = array("q")
        self._live = bytearray()
        self._total_length = 0.0

    @property
    def is_mostly_dead(self) -> bool:
        return len(self.assets) > 1024 + 2 * len(self._slots)

    def add(self, asset: str, counts: Mapping[str, int], length: int, time: int) -> None:
        slot = self._slots[asset] = len(self.assets)
        self.assets.append(asset)
        self._lengths.append(length)
        self._times.append(time)
        self._live.append(1)
        self._total_length += length
        for term, count in counts.items():
            if (posting := self._postings.get(term)) is None:
                posting = self._postings[term] = array("i")
            posting.extend((slot, count))

    def remove(self, asset: str) -> None:
        if (slot := self._slots.pop(asset, None)) is not None:
            self._live[slot] = 0
            self._total_length -= self._lengths[slot]

    def label_counts(self, kind: str) -> dict[str, int]:
        """How many notes have each project or tag, under the name that it was last given."""
        named = {label: name for label, name in self.names.items() if label.startswith(kind)}
        counts = ((name, len(self._posting(label)[0])) for label, name in named.items())
        return dict(sorted(((n, c) for n, c in counts if c), key=lambda pair: -pair[1]))

    def allowed(self, wanted: Filter) -> NDArray[np.bool_]:
        """Which slots are live and pass the filter."""
        mask = np.array(self._live, dtype=np.bool_)
        for label in labelled(wanted.project, wanted.tags):
            has_label = np.zeros_like(mask)
            has_label[self._posting(label)[0]] = True
            mask &= has_label
        if wanted.since is not None:
            mask &= np.frombuffer(self._times, np.int64) >= wanted.since
        if wanted.until is not None:
            mask &= np.frombuffer(self._times, np.int64) <= wanted.until
        return mask

    def scores(self, weights: Mapping[str, float]) -> NDArray[np.float32]:
        """One score for each slot."""
        scores = np.zeros(len(self.assets), np.float32)
        known = [term for term in weights if term in self._postings]
        rarest = sorted(known, key=lambda term: len(self._postings[term]))[:_MAX_QUERY_TERMS]
        notes = len(self._slots)
        mean_length = max(self._total_length / max(notes, 1), 1)
        for term in rarest:
            slots, counts = self._posting(term)
            rarity = math.log(1 + (notes - len(slots) + 0.5) / (len(slots) + 0.5))
            lengths = np.frombuffer(self._lengths, np.float32)[slots]
            damping = _K1 * (1 - _B + _B * lengths / mean_length)
            scores[slots] += weights[term] * rarity * (_K1 + 1) * counts / (counts + damping)
        return scores

    def _posting(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        pairs = np.array(self._postings.get(term, ()), np.int32).reshape(-1, 2)
        if len(self._slots) < len(self.assets):
            pairs = pairs[np.frombuffer(self._live, np.bool_)[pairs[:, 0]]]
        return pairs[:, 0], pairs[:, 1].astype(np.float32)


def best(scores: NDArray[np.float32], allowed: NDArray[np.bool_], limit: int) -> list[int]:
    """The allowed slots with the highest positive scores. Of equals, the newer comes first."""
    slots = np.flatnonzero(allowed & (scores > 0))
    if len(slots) > limit:
        slots = slots[scores[slots] >= np.partition(scores[slots], -limit)[-limit]]
    return [int(slot) for slot in slots[np.lexsort((slots, scores[slots]))][::-1][:limit]]
