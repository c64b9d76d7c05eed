"""Numbers the terms of the notes that are being read, so that NumPy can count them."""

from array import array

from center.search.text import terms_of, words

_MAX_CACHED, _MAX_CACHED_LENGTH, _MAX_CACHED_BYTES = 2**18, 32, 16


class Vocabulary(dict[str, int]):
    """Numbers each term as it is first looked up."""

    def __missing__(self, term: str) -> int:
        return self.setdefault(term, len(self))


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
