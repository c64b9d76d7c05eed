"""JSON and JSON Lines, as other programs write them."""

import re

import msgspec

from center.errors import Invalid

# JavaScript writes half a surrogate pair where it cuts a text inside an emoji.
_ESCAPE = re.compile(r"(?i)\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w))")


def parse(text: str) -> object:
    """One document, or the list of a document on each line."""
    text = _ESCAPE.sub(lambda found: "\ufffd" if found["half"] else found[0], text)
    try:
        return _decoded(text, "It")
    except Invalid:
        lines = [pair for pair in enumerate(text.split("\n"), 1) if pair[1].strip()]
        if len(lines) < 2 or not re.fullmatch(r"\{.*\}", lines[0][1].strip()):
            raise
    return [_decoded(line, f"Line {number}") for number, line in lines]


def _decoded(text: str, what: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{what} is cut short or is not valid JSON: {error}.") from None
