"""Turns text, as people write it, into terms."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from center.search import function_words
from center.search.english import BASE_FORMS, STOP_WORDS
from center.search.languages import ENGLISH, latin_languages, snowball, stems

PIECE = 16 * 1024
_MAX_WORD = 64
_HANGUL = "\uac00-\ud7a3"
# Scripts that are written without spaces, or that glue particles on: Thai, Lao, kana, Han, Hangul.
_UNSPACED = f"\u0e01-\u0eff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U0003134f{_HANGUL}"
# `\w` lacks combining marks, and Indic vowels are written with them.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[{_MARKS}])+(?:['’][a-z]{{1,2}}\b)?")
_ASCII_WORD = re.compile(r"\w+(?:'[a-z]{1,2}\b)?", re.ASCII)  # The same, several times faster.
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_IS_HANGUL = re.compile(f"[{_HANGUL}]")
_IDENTIFIER_BREAK = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NUMBERED = re.compile(r"([A-Za-z]{2,}+)([0-9]+)")
_BETWEEN_WORDS = re.compile(r"[\s,。，、]")
_CLITIC = re.compile(r"['’](s|m|d|re|ve|ll)$")
_PLAIN_LETTERS = {
    **dict.fromkeys([*range(0x300, 0x370), *range(0x591, 0x5BE), *range(0x64B, 0x660)]),
    **str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}),
    **str.maketrans("", "", "_'’"),
}
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_UNSPACED_FUNCTION_WORD = re.compile("|".join(sorted(function_words.UNSPACED, key=len)[::-1]))
_CHARACTERS_A_WORD = 1.7


def words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return WORD.findall(unicodedata.normalize("NFKC", text).replace("\N{SOFT HYPHEN}", ""))


def word_at(text: str, spans: Sequence[tuple[int, int]]) -> list[str | None]:
    """The word that each span ends in. Where words have no spaces, that is the span itself."""
    found = list(WORD.finditer(text, 0, max(end for _, end in spans) + _MAX_WORD))
    ends = [word.end() for word in found]

    def word_of(start: int, end: int) -> str | None:
        place = bisect_left(ends, end)
        if start >= end or place == len(found) or found[place].start() >= end:
            return None
        word = found[place]
        return text[max(start, word.start()) : end] if _IS_UNSPACED.match(word[0]) else word[0]

    return [word_of(*span) for span in spans]


def pieces(text: str) -> Iterator[str]:
    """Of about `PIECE` characters each, cut between words."""
    start = 0
    while start < len(text):
        gap = _BETWEEN_WORDS.search(text, start + PIECE, start + 2 * PIECE)
        end = gap.start() if gap else start + 2 * PIECE
        yield text[start:end]
        start = end


def fold(word: str) -> str:
    """Without case or accents."""
    if word.isascii() and word.isalnum():
        return word.lower()[:_MAX_WORD]
    bare = _CLITIC.sub("", word.casefold())
    return unicodedata.normalize("NFD", bare).translate(_PLAIN_LETTERS)[:_MAX_WORD]


def stem(folded: str) -> str:
    return snowball(ENGLISH, BASE_FORMS.get(folded, folded))


def word_count(text: str) -> float:
    """About as many for a text as for its translation, whether or not its script has spaces."""
    if text.isascii():
        return len(text.split())
    spaced = _UNSPACED_RUN.sub(" ", text)
    return len(spaced.split()) + (len(text) - len(spaced)) / _CHARACTERS_A_WORD


def languages_to_stem(text: str, usual: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The languages of a text in Latin letters, besides English, which every word is stemmed as.

    One that is too terse to tell is taken to be in the `usual` ones.
    """
    found = latin_languages(text)
    return tuple(each for each in found[:2] if each != ENGLISH) if found else usual


def is_word(term: str) -> bool:
    """Made of letters, in a script where a word can be begun or misspelt."""
    return term.isalpha() and not _IS_UNSPACED.match(term)


def is_unspaced(word: str) -> bool:
    return bool(_IS_UNSPACED.match(word))


def terms_of(text: str, languages: tuple[str, ...] = ()) -> Sequence[str]:
    """Each word's terms, and its stems in those languages or in those of its own script."""
    if text.isascii() and text.isalnum() and not languages:
        return _word_terms(text)
    return [term for word in words(text) for term in (*_word_terms(word), *_stems(word, languages))]


def query_stems(query: str, languages: tuple[str, ...]) -> dict[str, list[str]]:
    """For each of a query's terms, the stems that find its other forms in those languages."""
    found = ((word, _stems(word, languages)) for word in words(query))
    return {stem(fold(word)): forms for word, forms in found if forms}


def _stems(word: str, languages: tuple[str, ...]) -> list[str]:
    if (word.isascii() and not languages) or _IS_UNSPACED.match(word) or not word[0].isalpha():
        return []
    return list(stems(word[:_MAX_WORD], languages))


def query_terms(query: str, *, stop_words: bool = True) -> dict[str, float]:
    """Terms and their weights. Function words count only in a query that has nothing else."""
    given = dict.fromkeys(words(query))
    foreign = _foreign_function_words(query, {word.lower() for word in given})
    first = next(iter(given), "")
    telling = [word for word in given if not _is_function_word(word, foreign, word == first)]
    weights: dict[str, float] = {}
    for word in telling or (given if stop_words else ()):
        if _is_plain(word):
            weights[stem(word.lower())] = 1.0
            continue
        for term, weight in _weighted(word, with_function_words=not telling):
            weights[term] = max(weight, weights.get(term, 0))
    return weights


def _is_plain(word: str) -> bool:
    """Most words are, and they need only be stemmed."""
    return word.isascii() and word.isalpha() and word[1:].islower() and len(word) <= _MAX_WORD


def _foreign_function_words(query: str, lowered: set[str]) -> frozenset[str]:
    """One short word is too little to name a language by: Sam, Kim and `vi` are such words too."""
    found = function_words.IN_OTHER_SCRIPTS
    for language in latin_languages(query):
        theirs = function_words.BY_LANGUAGE.get(language, frozenset()) & lowered
        if len(theirs) > 1 or any(len(word) > 4 or not word.isascii() for word in theirs):
            found |= theirs
    return found


def _is_function_word(word: str, foreign: frozenset[str], is_first: bool) -> bool:
    """An acronym is none, and in most languages neither is a capitalised word in mid-sentence."""
    if len(word) > 1 and word.isupper():
        return False
    if _IS_UNSPACED.match(word) and not _UNSPACED_FUNCTION_WORD.sub("", word):
        return True
    return fold(word) in STOP_WORDS or (word.lower() if is_first else word) in foreign


def _weighted(word: str, *, with_function_words: bool) -> Iterator[tuple[str, float]]:
    if not _IS_UNSPACED.match(word):
        whole, *parts = _word_terms(word) or ("",)
        yield from [(whole, 1.0), *((part, 0.5) for part in parts)] if whole else ()
    elif _IS_HANGUL.match(word):
        yield from ((pair, 1.0) for pair in _pairs(word) or [word])
        yield word[0], 0.3  # A one-syllable noun under a particle.
    else:
        yield from _weighted_run(word, with_function_words)


def _weighted_run(run: str, with_function_words: bool) -> Iterator[tuple[str, float]]:
    """Words' ends are unknown, so its terms are pairs of characters, and single ones for less."""
    masked = run if with_function_words else _UNSPACED_FUNCTION_WORD.sub(_blanks, run)
    for pair, kept in zip(_pairs(run), _pairs(masked), strict=True):
        if kept.strip():  # What looks like a function word may be half of a word: 目的, 了解.
            yield pair, 1.0 if kept == pair else 0.2
    for part in masked.split():
        if len(run) != 2 or part != run:
            yield from ((char, 1.0 if len(part) == 1 else 0.4) for char in part)


def _blanks(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _word_terms(word: str) -> tuple[str, ...]:
    if _is_plain(word):
        return (stem(word.lower()),)
    if word.isascii() and word.isdigit():
        return (word[:_MAX_WORD],)
    if _IS_UNSPACED.match(word):
        return (*_pairs(word), *(word[0] if _IS_HANGUL.match(word) else word))
    parts = _IDENTIFIER_BREAK.split(word)
    if numbered := _NUMBERED.fullmatch(word):
        parts = [*dict.fromkeys((*numbered.groups(), *_IDENTIFIER_BREAK.split(numbered[1])))]
    folded = [fold(word), *(map(fold, parts) if len(parts) > 1 else ())]
    return tuple(stem(part) for part in folded if part)


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


def overlap(terms: Mapping[str, float], text: str) -> float:
    """How much of its wording a text shares with those terms, from 0 to 1."""
    theirs = query_terms(text).keys()
    return 2 * len(terms.keys() & theirs) / (len(terms) + len(theirs) or 1)
