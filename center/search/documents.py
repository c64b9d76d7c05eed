"""Finds the place in a long document that a query is about, by its words and by its meaning."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache

from center.search.embedder import characters_in
from center.search.snippets import matching_spans
from center.search.text import WORD, is_unspaced, languages_to_stem, terms_of, words

_PART, _SENTENCE = 900, 240
_PARTS_READ_CLOSELY, _FEW_PARTS = 3, 8
_KEYWORD_WEIGHT = 0.6
_SKIMMED_FROM = 1024 * 1024
_WORDS_REMEMBERED = 2**15
_ACCENTS = re.compile("[\u0300-\u036f]")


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

    @lru_cache(_WORDS_REMEMBERED)
    def matches(word: str) -> tuple[str, ...]:
        return tuple(wanted.intersection(terms_of(word, languages)))

    def found_in(start: int, size: int) -> set[str]:
        return set().union(*map(matches, set(words(text[start : start + size]))))

    size, small = characters_in(text, _PART), characters_in(text, _SENTENCE)
    starts = range(0, max(len(text) - small, 1), size - small)
    if len(text) < _SKIMMED_FROM:
        found = [frozenset(found_in(start, size)) for start in starts]
    else:
        found = list(_skimmed((text[start : start + size] for start in starts), wanted, matches))
    alike = Counter(found)
    holders = [sum(n for terms, n in alike.items() if terms & meant.keys()) for meant in query]
    # A word that is on every page says nothing about where to look.
    rarities = [math.log(1 + len(found) / max(holders[n], 1)) for n in range(len(query))]
    whole = sum(max(meant.values()) * r for meant, r in zip(query, rarities, strict=True)) or 1

    def share(terms: Set[str]) -> float:
        weights = (
            max((meant[term] for term in terms & meant.keys()), default=0) for meant in query
        )
        return sum(weight * r for weight, r in zip(weights, rarities, strict=True)) / whole

    share_of = {terms: share(terms) for terms in alike}
    shares = dict(zip(starts, map(share_of.__getitem__, found), strict=True))
    cosines = (sense and sense.of_parts) or [0.0]
    # A text that is too long to embed whole was sampled, and nothing is known between samples.
    gap = (len(text) - size) / (len(cosines) - 1) if len(cosines) > 1 else 0
    sampled = {round(n * gap / starts.step) * starts.step: c for n, c in enumerate(cosines)}
    usual = sum(cosines) / len(cosines)

    def part_score(start: int) -> float:
        if gap > size:
            return sampled.get(start, usual) + _for_words(shares[start])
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


def _skimmed(
    parts: Iterable[str], wanted: Set[str], matches: Callable[[str], Iterable[str]]
) -> Iterator[frozenset[str]]:
    """Find each part's terms, reading only the words that begin as one of them does.

    That is many times quicker, but misses irregular forms and the middles of identifiers.
    """
    literal = [term for term in wanted if is_unspaced(term)]
    # A stem may name its language first, and may end in a letter that the word does not have.
    stems = {term.rpartition(":")[2] for term in wanted if term not in literal}
    beginnings = {stem[: max(len(stem) - 1, 3)] for stem in stems}
    patterns = {b: re.compile(rf"{re.escape(b)}(?<![a-z].{{{len(b)}}})") for b in beginnings}
    distinct: dict[frozenset[str], frozenset[str]] = {}
    for part in parts:
        text = part.lower()
        if not text.isascii():
            text += " " + _ACCENTS.sub("", unicodedata.normalize("NFD", text))
        found = {term for term in literal if term in text}
        for beginning, pattern in patterns.items():
            for begun in pattern.finditer(text) if beginning in text else ():
                if word := WORD.match(text, begun.start(), begun.start() + _SENTENCE):
                    found.update(matches(word[0]))
        yield distinct.setdefault(frozenset(found), frozenset(found))


def _for_words(share: float) -> float:
    """A long text has some of any query's words by chance, so only having most counts for much."""
    return _KEYWORD_WEIGHT * share**2
