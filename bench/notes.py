"""Generated notes: Zipf's law over 100,000 words, at log-normal lengths that average 40 words."""

import random
from functools import cache
from itertools import accumulate, product

_COMMONEST = """
    the of and to a in is that for it with was on as i be at by this we have from or not but are
    they an she he had his her which you were their has will would there been if when
"""
_FUNCTION_WORDS = _COMMONEST.split()
_VOCABULARY = 100_000
_BATCH = 500


@cache
def _vocabulary():
    syllables = ["".join(each) for each in product("bdfgklmnprstvz", "aeiou", ["", "n", "r", "l"])]
    chance, words = random.Random(0), dict.fromkeys(_FUNCTION_WORDS)
    while len(words) < _VOCABULARY:
        words["".join(chance.choices(syllables, k=chance.choice((2, 2, 3))))] = None
    return list(words), list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))


def note(number):
    """Always the same text for a number, which is also its first word."""
    chance, (words, weights) = random.Random(number), _vocabulary()
    length = 8 + int(chance.lognormvariate(3.2, 0.7))
    return f"{number} {' '.join(chance.choices(words, cum_weights=weights, k=length))}"


def is_note(text):
    return text == note(int(text.split()[0]))


def keywords(number):
    """Up to four of a note's words, as common or rare as they come."""
    words = [word for word in note(number).split()[1:] if word not in _FUNCTION_WORDS]
    return random.Random(number).sample(words, min(4, len(words)))


def fill(assistant, numbers):
    """Imports these notes into the assistant's vault, and returns their ids."""
    ids = []
    for start in range(0, len(numbers), _BATCH):
        records = [{"key": str(n), "body": note(n)} for n in numbers[start : start + _BATCH]]
        outcomes = assistant.post("/v1/rpc", {"op": "import", "records": records})["outcomes"]
        assert [each["result"] for each in outcomes] == ["added"] * len(records), outcomes
        ids += [each["asset"] for each in outcomes]
    return ids
