"""The words that an index knows, for finding those that a query only comes close to."""

from array import array
from bisect import bisect, insort

from center.search.languages import COMPOUNDING
from center.search.text import is_word, stem, terms_of, words

_START, _END = 3, 4
_MAX_ALIKE = 2048
_MAX_ALPHABET = 128
_MAX_CACHED, _MAX_CACHED_LENGTH, _MAX_CACHED_BYTES = 2**18, 32, 16
_TYPO_LENGTHS = range(4, 25)


class Vocabulary(dict[str, int]):
    """Numbers each term as it is first looked up."""

    def __init__(self) -> None:
        self._by_start: dict[str, list[str]] = {}
        self._by_end: dict[tuple[str, str], list[str]] = {}
        self._alphabet: set[str] = set()

    def __missing__(self, term: str) -> int:
        if len(term) >= _START and is_word(term):
            alike = self._by_start.setdefault(term[:_START], [])
            if len(alike) < _MAX_ALIKE:
                insort(alike, term)
            if len(self._alphabet) < _MAX_ALPHABET:
                self._alphabet.update(term)
        elif (language := term.partition(":")[0]) in COMPOUNDING:
            alike = self._by_end.setdefault((language, term[-_END:]), [])
            if len(alike) < _MAX_ALIKE:
                alike.append(term)
        return self.setdefault(term, len(self))

    def compounds(self, term: str) -> list[str]:
        """Longer stems that end with this one: Versicherung finds Krankenversicherung."""
        language, _, end = term.partition(":")
        alike = self._by_end.get((language, end[-_END:]), [])
        return [each for each in alike if each.endswith(end) and len(each) >= len(term) + _START]

    def completions(self, term: str) -> list[str]:
        """Longer words that start with it, the shortest first: photo finds photography."""
        alike = self._by_start.get(term[:_START], [])
        return sorted(alike[bisect(alike, term) : bisect(alike, f"{term}\U0010ffff")], key=len)

    def corrections(self, term: str) -> list[str]:
        """Words that are one dropped, added, changed or swapped letter away."""
        if len(term) not in _TYPO_LENGTHS or not is_word(term):
            return []
        edits = set()
        for cut in range(len(term) + 1):
            head, tail = term[:cut], term[cut:]
            edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
            edits |= {head + new + rest for new in self._alphabet for rest in (tail, tail[1:])}
        # The slip may have kept the stemmer from removing the word's ending.
        stems = {stem(edit) for edit in edits if edit[:_START] in self._by_start}
        return sorted(word for word in edits | stems if word != term and word in self)


class Numbering(dict[str, bytes]):
    """From what stands between two spaces to its terms' numbers, packed, in one look-up."""

    def __init__(self, vocabulary: Vocabulary, languages: tuple[str, ...] = ()) -> None:
        self._languages = languages
        self._number_of = vocabulary.__getitem__

    def __missing__(self, written: str) -> bytes:
        is_short = len(written) <= _MAX_CACHED_LENGTH
        if not is_short and written.isascii() and len(parts := words(written)) > 1:
            return b"".join(map(self.__getitem__, parts))  # A URL is rare, but its words are not.
        packed = array("I", map(self._number_of, terms_of(written, self._languages))).tobytes()
        if len(self) >= _MAX_CACHED:
            self.clear()
        if is_short and len(packed) <= _MAX_CACHED_BYTES:
            self[written] = packed
        return packed

    def of(self, text: str) -> bytes:
        return b"".join(map(self.__getitem__, text.split()))
