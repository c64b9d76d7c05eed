"""What released callers knew of the keyword index: terms numbered by a vocabulary of its own.

The search modules load this as they load, so it imports them only when it is called.
"""

from array import array
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from center.search import word_lists
from center.vault.content import Content

if TYPE_CHECKING:
    from center.search.keyword_part import PartBuilder
    from center.search.keywords import KeywordIndex
    from center.search.postings import Postings
    from center.search.vocabulary import Vocabulary

_vocabularies: WeakKeyDictionary["Postings", "Vocabulary"] = WeakKeyDictionary()


def _vocabulary_of(postings: "Postings") -> "Vocabulary":
    from center.search.vocabulary import Vocabulary

    return _vocabularies.setdefault(postings, Vocabulary())


vocabulary = property(_vocabulary_of)


def _staged(postings: "Postings", numbers: "array[int]") -> "PartBuilder":
    from center.search.keyword_part import PartBuilder

    builder, terms = PartBuilder(), list(_vocabulary_of(postings))
    builder.stage(array("I", (builder.vocabulary[terms[each]] for each in numbers)).tobytes())
    return builder


def add(
    self: "KeywordIndex",
    asset: str,
    content: Content,
    headline: "array[int]",
    plain: "array[int]",
    length: float | None = None,
    language: str = "",
) -> None:
    from center.search.keyword_part import HEADLINE_WEIGHT

    builder = _staged(self.postings, plain + headline * HEADLINE_WEIGHT)
    length = len(headline) + len(plain) if length is None else length
    builder.end_note(asset, len(self.assets) + 1, content, length, language)
    self.remove(asset)
    self.extend([builder.finish()])


def stage(self: "Postings", terms: "array[int]") -> None:
    import numpy as np

    from center.search.runs import Run

    builder, slot = _staged(self, terms), len(self.neighbours.relatedness(slice(None)))
    builder.end_note("", 0, Content(), len(terms), "")
    self.extend([Run.of(builder.finish().terms, slot)], np.array([slot]))


def merge(self: "Postings") -> None:
    """What is staged is found at once."""


def completions(self: "Vocabulary", term: str) -> list[str]:
    return word_lists.completions([word_lists.word_list(self)], term)


def compounds(self: "Vocabulary", term: str) -> list[str]:
    return word_lists.compounds([word_lists.word_list(self)], term)


def corrections(self: "Vocabulary", term: str) -> list[str]:
    words = word_lists.word_list(self)
    return word_lists.corrections([words], term, word_lists.letters_in(words), self.keys().__and__)
