"""BM25 over an inverted index in memory."""

import math
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, islice

import numpy as np
from numpy.typing import NDArray

from center.search.filter import Filter
from center.search.growing import Growing
from center.search.keyword_part import NOTE, KeywordPart, labels_of
from center.search.neighbours import UNCOMMON, Scores, Slots, greatest_by_slot
from center.search.postings import Postings
from center.search.recent import Recent
from center.search.runs import Run
from center.search.timeline import Timeline
from center.vault.content import project_key

_K1, _B = 1.2, 0.5
_NEAR_MISS_WEIGHT = 0.5
_MIN_QUERY_TERMS, _MAX_QUERY_TERMS, _MAX_POSTINGS = 8, 32, 8000
_FEW_NOTES, _COMMON = 2, 0.2
_MAX_COMPLETIONS, _MAX_CORRECTED = 16, 4
_FEW_TERMS = 100_000
_SLOT_BYTES, _ENTRY_BYTES = 200, 250  # With what Python spends on an id, a label or a date.

Mask = NDArray[np.bool_]


class KeywordIndex:
    """Each version of a note takes a new slot; the slot of the one before is marked dead."""

    def __init__(self) -> None:
        self.assets: list[str] = []
        self.slots: dict[str, int] = {}
        self.postings = Postings()
        self.timeline = Timeline()
        self.stemmed_in: set[str] = set()
        self._labels: dict[str, tuple[str, array[int]]] = {}
        self._labelled_count = 0
        self._sequences = Growing(np.int64)
        self._lengths = Growing(np.float32)
        self._times = Growing(np.int64)
        self._live = Growing(np.bool_)
        self._languages = Growing(np.uint8)
        self._term_counts = Growing(np.uint32)
        self._language_numbers: dict[str, int] = {}
        self._total_length = 0.0
        self._dead_terms = 0
        self._recent_near_misses = Recent[tuple[tuple[str, ...], bool, bool], list[str]]()
        self._recent_holders = Recent[str, int]()

    @property
    def is_mostly_dead(self) -> bool:
        by_terms = 2 * self._dead_terms > _FEW_TERMS + self.postings.count
        return by_terms or len(self.assets) > 1024 + 2 * len(self.slots)

    @property
    def bytes_held(self) -> int:
        notes = _SLOT_BYTES * len(self.assets) + 4 * self._labelled_count
        entries = _ENTRY_BYTES * (len(self._labels) + len(self.timeline))
        recent = self._recent_near_misses.bytes_held + self._recent_holders.bytes_held
        return self.postings.bytes_held + notes + entries + recent

    @property
    def sequences(self) -> NDArray[np.int64]:
        """The revision in each slot. They rise."""
        return self._sequences.values

    def extend(self, parts: Sequence[KeywordPart]) -> None:
        """Take in the parts that come next in the vault's sequence."""
        first_slot, runs = len(self.assets), list(map(self.add_notes, parts))
        self.postings.extend(runs, np.arange(first_slot, len(self.assets)))

    def has_had_any(self, assets: Sequence[str]) -> bool:
        """Say whether a slot, live or dead, is of one of these."""
        return bool(assets) and not set(assets).isdisjoint(self.assets)

    def remove(self, asset: str) -> None:
        if (slot := self.slots.pop(asset, None)) is not None:
            self._live.values[slot] = False
            self._forget_recent()
            self._total_length -= float(self._lengths.values[slot])
            self._dead_terms += int(self._term_counts.values[slot])

    def add_notes(self, part: KeywordPart) -> Run:
        """Take in a part but for its terms, which `postings` must be given before a search."""
        self._forget_recent()
        for asset in self.slots.keys() & part.ended:
            self.remove(asset)
        first, notes = len(self.assets), np.frombuffer(part.notes, NOTE)
        self.assets += part.assets
        self.slots.update(zip(part.assets, range(first, len(self.assets)), strict=True))
        self._sequences.extend(notes["sequence"])
        self._lengths.extend(notes["length"])
        self._times.extend(notes["time"])
        self._term_counts.extend(notes["terms"])
        self._live.extend(np.ones(len(notes), np.bool_))
        self._total_length += float(notes["length"].sum(dtype=np.float64))
        numbers = self._language_numbers
        own = [numbers.setdefault(name, min(len(numbers), 255)) for name in part.languages]
        self._languages.extend(np.array(own, np.uint8)[notes["language"]])
        self.stemmed_in.update(part.stemmed_in)
        self.timeline.extend(first, part)
        for label, (name, slots) in part.labels.items():
            holders = self._labels[label][1] if label in self._labels else array("i")
            holders.frombytes((np.frombuffer(slots, np.int32) + first).tobytes())
            self._labels[label] = name, holders
            self._labelled_count += len(slots) // holders.itemsize
        return Run.of(part.terms, first)

    def _forget_recent(self) -> None:
        self._recent_near_misses.clear()
        self._recent_holders.clear()

    def label_counts(
        self, kind: str, shows_project: Callable[[str], bool] = lambda _: True
    ) -> dict[str, int]:
        """How many notes have each project or tag, under the name that it was last given."""
        live = self._live.values & self._in_projects(shows_project)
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
        return self._live.values.copy()

    def in_language(self, language: str) -> Mask:
        found: Mask = self._languages.values == self._language_numbers.get(language, -1)
        return found

    def allowed(self, wanted: Filter) -> Mask:
        """Which slots are live and pass the filter."""
        mask = self.live()
        if wanted.project:
            keys = {project_key(name) for name in (wanted.project, *wanted.or_projects) if name}
            general = "" in wanted.or_projects
            mask &= self._in_projects(lambda name: project_key(name) in keys if name else general)
        for label in labels_of("", wanted.tags, wanted.category):
            has_label = np.zeros_like(mask)
            if label in self._labels:
                has_label[self._labels[label][1]] = True
            mask &= has_label
        if wanted.since is not None:
            mask &= self._times.values >= wanted.since
        if wanted.until is not None:
            mask &= self._times.values <= wanted.until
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
        readings, corrected = [], 0
        for term, weight in terms.items():
            forms = (term, *(stems or {}).get(term, ()))
            known = list(filter(self._occurs, forms))
            near: Sequence[str] = ()
            if not exact:
                corrects = not known and corrected < _MAX_CORRECTED
                asked = forms, not known or len(term) >= 4, corrects
                near = self._recent_near_misses.answer(asked, self._near_misses)
                corrected += corrects
            meant = dict.fromkeys(near, weight * _NEAR_MISS_WEIGHT) | dict.fromkeys(known, weight)
            if meant:
                readings.append(meant)
        return self._most_telling(readings)

    def _near_misses(self, asked: tuple[tuple[str, ...], bool, bool]) -> list[str]:
        postings, ((term, *stems), completes, corrects) = self.postings, asked
        longer = postings.completions(term) if completes else []
        longer += chain.from_iterable(map(postings.compounds, stems))
        # The index also has the words of notes that are now hidden. They must not count.
        near = list(islice(filter(self._occurs, longer), _MAX_COMPLETIONS))
        return [*near, *filter(self._occurs, postings.corrections(term) if corrects else ())]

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
            lengths = self._lengths.values[slots]
            damping = _K1 * (1 - _B) + _K1 * _B / mean_length * lengths
            weight = max(meant.values()) * self._rarity(len(slots)) * (_K1 + 1)
            gained = (weight * counts / (counts + damping)).astype(np.float32, copy=False)
            matches[slots] = True
            if borrow and len(slots) <= UNCOMMON * len(self.slots):
                slots, gained = self.postings.neighbours.spread(slots, gained)
            scores[slots] += gained
        if borrow:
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
        if len(self.slots) == len(self.assets):
            return self.postings.size((term,))
        count = partial(self.postings.size_among, marked=self._live.values)
        return self._recent_holders.answer(term, count)

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (len(self.slots) - holders + 0.5) / (holders + 0.5))

    def _occurs(self, term: str) -> bool:
        return any(self._live.values[slot] for slot in self.postings.newest_first(term))

    def _merged(self, meant: Mapping[str, float]) -> tuple[Slots, Scores]:
        """The readings of one query term count as one term, the near ones for less."""
        if len(meant) == 1:
            return self._posting(next(iter(meant)))
        slots, counts = zip(*map(self._posting, meant), strict=True)
        fullest = max(meant.values())
        weighed = [its * (each / fullest) for its, each in zip(counts, meant.values(), strict=True)]
        return greatest_by_slot(slots, weighed)

    def _posting(self, term: str) -> tuple[Slots, Scores]:
        slots, counts = self.postings.holders(term)
        if len(self.slots) == len(self.assets):
            return slots, counts
        live = self._live.values[slots]
        return slots[live], counts[live]


def best(scores: Scores, allowed: Mask, limit: int) -> list[int]:
    """The allowed slots with the highest positive scores. Of equals, the newer comes first."""
    slots = np.flatnonzero(allowed & (scores > 0))
    found = scores[slots]
    if len(slots) > limit:
        cutoff = np.partition(found, -limit)[-limit]
        slots = np.concatenate((slots[found == cutoff][-limit:], slots[found > cutoff]))
    ranked: list[int] = slots[np.lexsort((slots, scores[slots]))][::-1][:limit].tolist()
    return ranked
