"""Decoded, a JSON text of many small values takes thirty times its size. So they are counted."""

import re
from itertools import islice

# A string counts as one, whatever it holds. Nothing here backtracks.
_STRING_OR_MARK = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{,]', re.DOTALL)


def has_too_many_parts(text: bytes, most: int) -> bool:
    """The parts are its strings, arrays, objects and commas."""
    if len(text) <= most or sum(map(text.count, b'"[{,')) <= most:
        return False
    return any(islice(_STRING_OR_MARK.finditer(text), most, None))
