"""Finds the place in a long document that a query is about, by its words and by its meaning."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from center.search.embedder import characters_in
from center.search.snippets import matching_spans
from center.search.text import languages_to_stem, terms_of, words

_PART, _SENTENCE = 900, 240
_PARTS_READ_CLOSELY, _FEW_PARTS = 3, 8
_KEYWORD_WEIGHT = 0.6


@dataclass(frozen=True)
class Place:
    at: int
    share: float
    """How much of the query is in the words around it, from 0 to 1."""


@dataclass(frozen=True)
class Sense:
    """How close a document is to a query in meaning."""

    of_parts: Sequence[float]
    """For the parts that were embedded, from its start to its end. It may not have any yet."""
    of_text: Callable[[str], float] | None
    """It runs the model, so only the first few results have it."""


def best_place(text: str, query: Sequence[Mapping[str, float]], sense: Sense | None) -> Place:
    """Rank the document's parts, then the stretches of a sentence's length in the best few.

    `query` has, for each of its terms, the terms that it may mean and their weights.
    """
    wanted, languages = {term for meant in query for term in meant}, languages_to_stem(text[:1000])
    matches = cache(lambda word: wanted.intersection(terms_of(word, languages)))

    def found_in(start: int, size: int) -> set[str]:
        return set().union(*map(matches, set(words(text[start : start + size]))))

    size, small = characters_in(text, _PART), characters_in(text, _SENTENCE)
    starts = range(0, max(len(text) - small, 1), size - small)
    found = [found_in(start, size) for start in starts]
    holders = Counter(n for terms in found for n, meant in enumerate(query) if terms & meant.keys())
    # A word that is on every page says nothing about where to look.
    rarities = [math.log(1 + len(found) / max(holders[n], 1)) for n in range(len(query))]
    whole = sum(max(meant.values()) * r for meant, r in zip(query, rarities, strict=True)) or 1

    def share(terms: set[str]) -> float:
        weights = (
            max((meant[term] for term in terms & meant.keys()), default=0) for meant in query
        )
        return sum(weight * r for weight, r in zip(weights, rarities, strict=True)) / whole

    shares = dict(zip(starts, map(share, found), strict=True))
    cosines = (sense and sense.of_parts) or [0.0]

    def part_score(start: int) -> float:
        first, last = (at * len(cosines) // len(text) for at in (start, start + size - small))
        return max(cosines[first : last + 1]) + _for_words(shares[start])

    def score(stretch: tuple[int, int]) -> float:
        part, start = stretch
        cosine = sense.of_text(text[start : start + small]) if sense and sense.of_text else 0
        return cosine + _for_words((share(found_in(start, small)) + shares[part]) / 2)

    count = 1 if sense and not sense.of_text else _PARTS_READ_CLOSELY
    parts = sorted(starts, key=part_score, reverse=True)[:count]
    stretches = [
        (part, start)
        for part in parts
        for start in range(part, min(part + size, len(text)) - small // 2, small // 2)
    ]
    # Of equals, the one nearest to its part's middle shows most of that part.
    stretches.sort(key=lambda each: abs(each[1] - each[0] - (size - small) // 2))
    part, start = max(stretches, key=score, default=(0, 0))
    rare = [meant for n, meant in enumerate(query) if holders[n] <= _FEW_PARTS]
    spans = matching_spans(text[start : start + small], {t: 1 for meant in rare for t in meant})
    middle = (spans[0][0] + spans[-1][1]) // 2 if spans else small // 2
    return Place(start + middle, shares[part])


def _for_words(share: float) -> float:
    """A long text has some of any query's words by chance, so only having most counts for much."""
    return _KEYWORD_WEIGHT * share**2
