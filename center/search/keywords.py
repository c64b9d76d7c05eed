"""BM25 over an inverted index in memory."""

import math
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, chain, islice

import numpy as np
from numpy.typing import NDArray

from center.search.filter import Filter
from center.search.neighbours import UNCOMMON, Scores, Slots
from center.search.postings import Postings
from center.search.timeline import Timeline
from center.vault.content import Content, project_key

_K1, _B = 1.2, 0.5
_HEADLINE_WEIGHT = 3
_NEAR_MISS_WEIGHT = 0.5
_MIN_QUERY_TERMS, _MAX_QUERY_TERMS, _MAX_POSTINGS = 8, 32, 8000
_FEW_NOTES, _COMMON = 2, 0.2
_MAX_COMPLETIONS, _MAX_CORRECTED = 16, 4

Mask = NDArray[np.bool_]


def _labelled(project: str, tags: Iterable[str], category: str) -> dict[str, str]:
    projects = {f"project:{project_key(project)}": project} if project else {}
    types = {f"type:{category.casefold()}": category} if category else {}
    return projects | types | {f"tag:{tag.casefold()}": tag for tag in tags}


class KeywordIndex:
    """Each version of a note takes a new slot; the slot of the one before is marked dead."""

    def __init__(self) -> None:
        self.assets: list[str] = []
        self.slots: dict[str, int] = {}
        self.postings = Postings()
        self.timeline = Timeline()
        self._labels: dict[str, tuple[str, array[int]]] = {}
        self._lengths = array("f")
        self._times = array("q")
        self._live = bytearray()
        self._languages = bytearray()
        self._language_numbers: dict[str, int] = {}
        self._total_length = 0.0

    @property
    def is_mostly_dead(self) -> bool:
        return len(self.assets) > 1024 + 2 * len(self.slots)

    def add(
        self,
        asset: str,
        content: Content,
        headline: "array[int]",
        plain: "array[int]",
        length: float | None = None,
        language: str = "",
    ) -> None:
        """Its terms come by their numbers in the vocabulary, and its `length` in words."""
        self.remove(asset)
        length = len(headline) + len(plain) if length is None else length
        slot = self.slots[asset] = len(self.assets)
        self.assets.append(asset)
        self._lengths.append(length)
        self._times.append(content.text_time)
        self.timeline.add(slot, content)
        self._live.append(1)
        numbers = self._language_numbers
        self._languages.append(numbers.setdefault(language, min(len(numbers), 255)))
        self._total_length += length
        self.postings.stage(plain + headline * _HEADLINE_WEIGHT)
        for label, name in _labelled(
            content.project, content.tags, content.category or "fact"
        ).items():
            labelled = self._labels[label][1] if label in self._labels else array("i")
            labelled.append(slot)
            self._labels[label] = name, labelled

    def remove(self, asset: str) -> None:
        if (slot := self.slots.pop(asset, None)) is not None:
            self._live[slot] = 0
            self._total_length -= self._lengths[slot]

    def label_counts(
        self, kind: str, shows_project: Callable[[str], bool] = lambda _: True
    ) -> dict[str, int]:
        """How many notes have each project or tag, under the name that it was last given."""
        live = np.frombuffer(self._live, np.bool_) & self._in_projects(shows_project)
        counts = [
            (name, int(np.count_nonzero(live[slots])))
            for label, (name, slots) in self._labels.items()
            if label.startswith(kind)
        ]
        return dict(sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1]))

    def _in_projects(self, shows_project: Callable[[str], bool]) -> Mask:
        """Mark the slots whose project is shown. A note without a project has an empty name."""
        shows_general = shows_project("")
        mask = np.full(len(self.assets), shows_general)
        for label, (name, slots) in self._labels.items():
            if label.startswith("project:") and shows_project(name) != shows_general:
                mask[slots] = not shows_general
        return mask

    def live(self) -> Mask:
        return np.frombuffer(self._live, np.bool_).copy()

    def in_language(self, language: str) -> Mask:
        found: Mask = np.frombuffer(self._languages, np.uint8) == self._language_numbers.get(
            language, -1
        )
        return found

    def allowed(self, wanted: Filter) -> Mask:
        """Which slots are live and pass the filter."""
        mask = self.live()
        if wanted.project:
            keys = {project_key(name) for name in (wanted.project, *wanted.or_projects) if name}
            general = "" in wanted.or_projects
            mask &= self._in_projects(lambda name: project_key(name) in keys if name else general)
        for label in _labelled("", wanted.tags, wanted.category):
            has_label = np.zeros_like(mask)
            if label in self._labels:
                has_label[self._labels[label][1]] = True
            mask &= has_label
        if wanted.since is not None:
            mask &= np.frombuffer(self._times, np.int64) >= wanted.since
        if wanted.until is not None:
            mask &= np.frombuffer(self._times, np.int64) <= wanted.until
        self.timeline.narrow(mask, wanted)
        return mask

    def rarity(self, term: str) -> float:
        return self._rarity(self._holders(term))

    def is_common(self, term: str) -> bool:
        """Whether so many notes have it, as they have the person's name, that it shows nothing."""
        return self._holders(term) > max(_FEW_NOTES, _COMMON * len(self.slots))

    def full_match(self, terms: Mapping[str, float], stems: Mapping[str, Sequence[str]]) -> float:
        """The score of a note of usual length that has each of the terms once."""
        return sum(
            weight * min(map(self.rarity, (term, *stems.get(term, ()))))
            for term, weight in terms.items()
        )

    def readings(
        self,
        terms: Mapping[str, float],
        *,
        exact: bool,
        stems: Mapping[str, Sequence[str]] | None = None,
    ) -> list[dict[str, float]]:
        """For each query term, the indexed terms that it may mean, and their weights."""
        self.postings.merge()
        vocabulary, readings, corrected = self.postings.vocabulary, [], 0
        for term, weight in terms.items():
            forms = (stems or {}).get(term, ())
            known = list(filter(self._occurs, (term, *forms)))
            longer = [] if exact or (known and len(term) < 4) else vocabulary.completions(term)
            longer += [] if exact else chain.from_iterable(map(vocabulary.compounds, forms))
            # The vocabulary also has the words of notes that are now hidden. They must not count.
            near = list(islice(filter(self._occurs, longer), _MAX_COMPLETIONS))
            if not exact and not known and corrected < _MAX_CORRECTED:
                near += filter(self._occurs, vocabulary.corrections(term))
                corrected += 1
            meant = dict.fromkeys(near, weight * _NEAR_MISS_WEIGHT) | dict.fromkeys(known, weight)
            if meant:
                readings.append(meant)
        return self._most_telling(readings)

    def _most_telling(self, readings: list[dict[str, float]]) -> list[dict[str, float]]:
        """A long query's commonest words cost the most, and say the least."""
        size = self.postings.size
        rarest = sorted(readings, key=size)[:_MAX_QUERY_TERMS]
        affordable = sum(total <= _MAX_POSTINGS for total in accumulate(map(size, rarest)))
        return rarest[: max(affordable, _MIN_QUERY_TERMS)]

    def scores(self, readings: Iterable[Mapping[str, float]], *, borrow: bool) -> Scores:
        """One for each slot. Neighbours add to it only if the note matches something itself."""
        scores = np.zeros(len(self.assets), np.float32)
        matches = np.zeros(len(self.assets), np.bool_)
        mean_length = max(self._total_length / max(len(self.slots), 1), 1)
        for meant in readings:
            slots, counts = self._merged(meant)
            lengths = np.frombuffer(self._lengths, np.float32)[slots]
            damping = _K1 * (1 - _B) + _K1 * _B / mean_length * lengths
            weight = max(meant.values()) * self._rarity(len(slots)) * (_K1 + 1)
            gained = (weight * counts / (counts + damping)).astype(np.float32, copy=False)
            matches[slots] = True
            if borrow and len(slots) <= UNCOMMON * len(self.slots):
                slots, gained = self.postings.neighbours.spread(slots, gained)
            scores[slots] += gained
        scores *= matches
        return scores

    def coverage(self, terms: Mapping[str, float], stems: Mapping[str, Sequence[str]]) -> Scores:
        """For each slot, the share of the terms that it has in some reading, however long it is.

        A rare term counts for more, and one that no note has counts as the rarest.
        """
        covered, whole = np.zeros(len(self.assets), np.float32), 1e-6
        for term, weight in islice(terms.items(), _MAX_QUERY_TERMS):
            readings = self.readings({term: weight}, exact=False, stems=stems)
            slots = self._merged(readings[0])[0] if readings else np.empty(0, np.intp)
            share = weight * self._rarity(len(slots))
            covered[slots] += share
            whole += share
        return covered / np.float32(whole)

    def _holders(self, term: str) -> int:
        has_dead = len(self.slots) < len(self.assets)
        return len(self._posting(term)[0]) if has_dead else self.postings.size((term,))

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (len(self.slots) - holders + 0.5) / (holders + 0.5))

    def _occurs(self, term: str) -> bool:
        return any(self._live[slot] for slot in self.postings.newest_first(term))

    def _merged(self, meant: Mapping[str, float]) -> tuple[Slots, Scores]:
        """The readings of one query term count as one term, the near ones for less."""
        if len(meant) == 1:
            return self._posting(next(iter(meant)))
        merged, fullest = np.zeros(len(self.assets), np.float32), max(meant.values())
        for term, weight in meant.items():
            slots, counts = self._posting(term)
            merged[slots] = np.maximum(merged[slots], counts * (weight / fullest))
        slots = np.flatnonzero(merged > 0)
        return slots, merged[slots]

    def _posting(self, term: str) -> tuple[Slots, Scores]:
        slots, counts = self.postings.holders(term)
        if len(self.slots) == len(self.assets):
            return slots, counts
        live = np.frombuffer(self._live, np.bool_)[slots]
        return slots[live], counts[live]


def best(scores: Scores, allowed: Mask, limit: int) -> list[int]:
    """The allowed slots with the highest positive scores. Of equals, the newer comes first."""
    slots = np.flatnonzero(allowed & (scores > 0))
    found = scores[slots]
    if len(slots) > limit:
        cutoff = np.partition(found, -limit)[-limit]
        slots = np.concatenate((slots[found == cutoff][-limit:], slots[found > cutoff]))
    return [int(slot) for slot in slots[np.lexsort((slots, scores[slots]))][::-1][:limit]]
