"""The part of a note that best shows why it was found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from center.search.text import WORD, is_unspaced, languages_to_stem, terms_of

_LOOK_AHEAD = 60


def passage(text: str, terms: Mapping[str, float], length: int, at: int | None = None) -> str:
    """About `length` characters, around `at` or else where the most query terms come together."""
    if at is not None:
        return around(text, at, length)
    if len(text) <= length:
        return text
    return _cut(text, _densest(text, terms, length) - length // 5, length)


def around(text: str, at: int, length: int) -> str:
    """About `length` characters, with that place in their middle."""
    return text if len(text) <= length else _cut(text, at - length // 2, length)


@dataclass(frozen=True)
class Excerpt:
    """A stretch of a note's body, and the place in that stretch where a query is answered."""

    text: str
    at: int
    start: int = 0
    """Where the stretch begins in the body."""

    def within(self, length: int) -> "Excerpt":
        start = max(0, min(self.at - length // 2, len(self.text) - length))
        return Excerpt(self.text[start : start + length], self.at - start, self.start + start)


def _cut(text: str, start: int, length: int) -> str:
    start = max(0, min(start, len(text) - length))
    if start and (gap := text.find(" ", start, start + min(_LOOK_AHEAD, length // 5))) >= 0:
        start = gap + 1
    end = start + length
    if end < len(text) and (gap := text.rfind(" ", max(start, end - _LOOK_AHEAD), end)) > start:
        end = gap
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def matching_spans(text: str, terms: Mapping[str, float]) -> list[tuple[int, int]]:
    """Find where a short text has the terms, in order. Spans that touch are joined."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(_occurrences(text, terms)):
        if spans and start <= spans[-1][1]:
            start, before = spans.pop()
            end = max(end, before)
        spans.append((start, end))
    return spans


def _occurrences(text: str, terms: Mapping[str, float]) -> Iterator[tuple[int, int]]:
    languages = languages_to_stem(text)
    for word in WORD.finditer(text):
        found = terms.keys() & terms_of(word[0], languages)
        if found and not is_unspaced(word[0]):
            yield word.span()
            continue
        # A term of less weight is one character of a longer word, and says little alone.
        for term in (term for term in found if terms[term] >= 1):
            starts = (at for at in range(*word.span()) if text.startswith(term, at))
            yield from ((at, at + len(term)) for at in starts)


def _densest(text: str, terms: Mapping[str, float], length: int) -> int:
    languages = languages_to_stem(text)

    @lru_cache(2**15)
    def matches(word: str) -> tuple[str, ...]:
        return tuple(terms.keys() & terms_of(word, languages))

    reach = length * 3 // 5
    seen_at: dict[str, int] = {}
    best_weight, best_start = 0.0, 0
    for word in WORD.finditer(text):
        if found := matches(word[0]):
            # A run of an unspaced script can be long, and its terms are literal.
            seen_at |= {term: word.start() + max(word[0].find(term), 0) for term in found}
            newest = max(seen_at.values())
            near = {term: at for term, at in seen_at.items() if newest - at < reach}
            if (weight := sum(terms[term] for term in near)) > best_weight:
                best_weight, best_start = weight, min(near.values())
    return best_start
