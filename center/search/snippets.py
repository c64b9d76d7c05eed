"""The part of a note that best shows why it was found."""

from collections.abc import Mapping
from functools import lru_cache

from center.search.text import WORD, languages_to_stem, terms_of

_LOOK_AHEAD = 60


def passage(text: str, terms: Mapping[str, float], length: int) -> str:
    """About `length` characters, around the place where the most query terms come together."""
    if len(text) <= length:
        return text
    start = max(0, min(_densest(text, terms, length) - length // 5, len(text) - length))
    if start and (gap := text.find(" ", start, start + min(_LOOK_AHEAD, length // 5))) >= 0:
        start = gap + 1
    end = start + length
    if end < len(text) and (gap := text.rfind(" ", max(start, end - _LOOK_AHEAD), end)) > start:
        end = gap
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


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
