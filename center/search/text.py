"""Turns text, as people write it, into terms."""

import re
import sys
import threading
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from center.search.english import BASE_FORMS, STOP_WORDS

if sys.version_info >= (3, 15):  # PyStemmer has no wheel there. This is Snowball in Python.
    from snowballstemmer import stemmer as _new_stemmer
else:
    from Stemmer import Stemmer

    def _new_stemmer(language: str) -> Stemmer:
        return Stemmer(language, 0)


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
_stemmers = threading.local()  # One cannot be shared between threads.


def words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return WORD.findall(unicodedata.normalize("NFKC", text).replace("\N{SOFT HYPHEN}", ""))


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
    if not hasattr(_stemmers, "english"):
        _stemmers.english = _new_stemmer("english")
    return str(_stemmers.english.stemWord(BASE_FORMS.get(folded, folded)))


def is_word(term: str) -> bool:
    """Made of letters, in a script where a word can be begun or misspelt."""
    return term.isalpha() and not _IS_UNSPACED.match(term)


def terms_of(text: str) -> Sequence[str]:
    if text.isascii() and text.isalnum():
        return _word_terms(text)
    return [term for word in words(text) for term in _word_terms(word)]


def query_terms(query: str, *, stop_words: bool = True) -> dict[str, float]:
    """Terms and their weights. Stop words count only in a query that has nothing else."""
    given = dict.fromkeys(words(query))
    telling = [word for word in given if word not in STOP_WORDS and not _is_stop_word(word)]
    weights: dict[str, float] = {}
    for word in telling or (given if stop_words else ()):
        if _is_plain(word):
            weights[stem(word.lower())] = 1.0
            continue
        for term, weight in _weighted(word):
            weights[term] = max(weight, weights.get(term, 0))
    return weights


def _is_plain(word: str) -> bool:
    """Most words are, and they need only be stemmed."""
    return word.isascii() and word.isalpha() and word[1:].islower() and len(word) <= _MAX_WORD


def _is_stop_word(word: str) -> bool:
    is_acronym = len(word) > 1 and word.isupper()
    return fold(word) in STOP_WORDS and not is_acronym


def _weighted(word: str) -> Iterator[tuple[str, float]]:
    if not _IS_UNSPACED.match(word):
        whole, *parts = _word_terms(word) or ("",)
        yield from [(whole, 1.0), *((part, 0.5) for part in parts)] if whole else ()
        return
    yield from ((pair, 1.0) for pair in _pairs(word) or [word])
    if _IS_HANGUL.match(word):
        yield word[0], 0.3  # A one-syllable noun under a particle.
    elif len(word) > 2:
        yield from ((char, 0.1) for char in word)  # A sentence may hold one-character words.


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
