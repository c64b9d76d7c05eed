"""JSON and JSON Lines, as other programs write them."""

import json
import re

from center.errors import Invalid
from center.messages import Phrase

# JavaScript writes half a surrogate pair where it cuts a text inside an emoji.
_ESCAPE = re.compile(r"(?i)\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w))")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # Python writes NaN and Infinity.


def parse(text: str, first_line: int = 1) -> object:
    """One document, or the list of a document on each line."""
    text = _ESCAPE.sub(lambda found: "\ufffd" if found["half"] else found[0], text)
    try:
        return _decoded(text, first_line)
    except Invalid:
        lines = [pair for pair in enumerate(text.split("\n"), first_line) if pair[1].strip()]
        if len(lines) < 2 or not re.fullmatch(r"\{.*\}", lines[0][1].strip()):
            raise
    return [_decoded(line, number) for number, line in lines]


def _decoded(text: str, first_line: int = 1) -> object:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = Phrase(
            "line {line}, column {column}", line=first_line + error.lineno - 1, column=error.colno
        )
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise Invalid(
            "It is cut short or is not valid JSON at {place}: {cause}.", place=place, cause=cause
        ) from None
    except ValueError:
        raise Invalid("It holds a number with thousands of digits.") from None
