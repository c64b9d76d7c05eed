"""Reads a request into its type, and tells a wrong shape from a bad value."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from center.errors import Invalid, Malformed
from center.validation import in_words

Shape = TypeVar("Shape")
_WRONG_SHAPE = re.compile(
    r"Expected `[^`]*`, got `|Object missing required|Object contains unknown"
)


def decode(body: bytes, shape: type[Shape]) -> Shape:
    with _refusals():
        return msgspec.json.decode(body, type=shape)


def convert(value: object, shape: type[Shape], *, strict: bool = True) -> Shape:
    with _refusals():
        return msgspec.convert(value, shape, strict=strict)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        kind = Malformed if _WRONG_SHAPE.match(str(error)) else Invalid
        raise kind("{reason}", reason=in_words(error)) from None
    except RecursionError:
        raise Invalid("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise Invalid("That is not valid UTF-8 JSON: {reason}.", reason=error) from None
