"""A phrase of an unspaced script has many terms and rarely recurs, so no cache may keep them."""

import random
import tracemalloc

from center.search.snippets import passage
from center.search.vocabulary import Numbering, Vocabulary


def phrases(count):
    chance, han = random.Random(0), [chr(0x4E00 + number) for number in range(20)]
    return " ".join("".join(chance.choices(han, k=24)) for _ in range(count))


def peak_bytes(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_snippet_needs_little_more_memory_than_its_note():
    text = phrases(2000)
    assert peak_bytes(passage, text, {"上海": 1.0}, 200) < 5 * len(text.encode())


def test_an_index_remembers_the_words_that_it_numbered_but_no_phrase():
    numbering = Numbering(Vocabulary())
    numbering.of(f"{phrases(100)} heron https://example.com/birds/of/the/northern/estuary")
    assert all(map(str.isascii, numbering)) and {"heron", "estuary"} <= numbering.keys()
