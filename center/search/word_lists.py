"""Sorted lists of an index's words, for finding those that a query only comes close to.

A list is UTF-8 with a word on each line. It is searched as it is stored, by bisection.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence

from center.search.languages import COMPOUNDING
from center.search.text import is_word, stem

_START, _END = 3, 4
_MAX_ALIKE = 2048
_MAX_ALPHABET = 128
_TYPO_LENGTHS = range(4, 25)


def word_list(terms: Iterable[str]) -> bytes:
    """List the terms that can be begun or misspelt, and the stems that may be compounds."""
    lines = []
    for term in terms:
        if len(term) >= _START and is_word(term):
            lines.append(term)
        elif term.partition(":")[0] in COMPOUNDING:
            lines.append(_backwards(term))
    return "\n".join(sorted(lines)).encode()


def joined_lists(lists: Iterable[bytes]) -> bytes:
    lines = set[bytes]()
    for each in lists:
        lines.update(each.splitlines())
    return b"\n".join(sorted(lines))


def terms_in(words: bytes) -> Iterator[str]:
    return (_term_of(line.decode()) for line in words.splitlines())


def letters_in(words: bytes) -> frozenset[str]:
    return frozenset(filter(str.isalpha, set(words.decode())))


def completions(lists: Sequence[bytes], term: str) -> list[str]:
    """Find longer words that start with it, the shortest first: photo finds photography."""
    if len(term) < _START or not is_word(term):
        return []
    return sorted((word for word in _starting(lists, term) if word != term), key=len)


def compounds(lists: Sequence[bytes], term: str) -> list[str]:
    """Find longer stems that end with this one: Versicherung finds Krankenversicherung."""
    language, _, end = term.partition(":")
    if language not in COMPOUNDING or len(end) < _END:
        return []
    found = map(_term_of, _starting(lists, _backwards(term)))
    return sorted((each for each in found if len(each) >= len(term) + _START), key=len)


def corrections(
    lists: Sequence[bytes],
    term: str,
    letters: Iterable[str],
    known_among: Callable[[list[str]], Iterable[str]],
) -> list[str]:
    """Find words that are one dropped, added, changed or swapped letter away."""
    if len(term) not in _TYPO_LENGTHS or not is_word(term):
        return []
    # Of many scripts' letters, those of the term's own are the closest in Unicode.
    own = ord(term[0])
    alphabet = sorted(letters, key=lambda letter: (abs(ord(letter) - own), letter))[:_MAX_ALPHABET]
    edits = set()
    for cut in range(len(term) + 1):
        head, tail = term[:cut], term[cut:]
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        edits |= {head + new + rest for new in alphabet for rest in (tail, tail[1:])}
    # The slip may have kept the stemmer from removing the word's ending.
    stems = {edit: stem(edit) for edit in edits}
    known = set(known_among(list(edits.union(stems.values()))))
    found = known & edits | {
        stemmed
        for edit, stemmed in stems.items()
        if stemmed in known and _starting(lists, edit[:_START])
    }
    return sorted(found - {term})


def _backwards(term: str) -> str:
    """Write `language:stem` so that stems sort by their ends, and apart from all words."""
    language, _, end = term.partition(":")
    return f":{language}:{end[::-1]}"


def _term_of(line: str) -> str:
    return _backwards(line[1:])[1:] if line.startswith(":") else line


def _starting(lists: Sequence[bytes], start: str) -> list[str]:
    prefix, found = start.encode(), set[bytes]()
    for words in lists:
        first = _place_of(words, prefix)
        if words.startswith(prefix, first):
            lines = words[first : _place_of(words, prefix + b"\xff")].split(None, _MAX_ALIKE)
            found.update(lines[:_MAX_ALIKE])
    return [line.decode() for line in sorted(found)[:_MAX_ALIKE]]


def _place_of(words: bytes, prefix: bytes) -> int:
    """Find where the first line starts that does not sort before the prefix."""

    def line_at(place: int) -> bytes:
        start = words.rfind(b"\n", 0, place) + 1
        return words[start : start + len(prefix)]

    return bisect_left(range(len(words)), prefix, key=line_at)
