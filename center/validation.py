"""Rewords msgspec's complaints for a person: no regex, no path and no Python type."""

import re

from center.messages import Phrase

_PLACE = re.compile(r"(.*) - at (`key` in )?`\$([^`]*)`", re.DOTALL)
_STEP = re.compile(r"\.([^.\[]+)|\[(\d+|\.\.\.)\]")
_QUOTED = 100
_TYPES = {
    "str": Phrase("text"),
    "int": Phrase("a whole number"),
    "float": Phrase("a number"),
    "bool": Phrase("true or false"),
    "array": Phrase("a list"),
    "object": Phrase("an object"),
    "null": Phrase("null"),
    "date": Phrase("a date"),
    "datetime": Phrase("a time"),
}
_NO_NUL = Phrase("text without NUL characters")
_SHORT_LINE = Phrase("one line of 1 to 128 characters")
_ONE_LINE = Phrase("one line of text, without control characters")
_CURSOR = Phrase("a cursor that an earlier page gave")

PATTERNS_IN_WORDS = {
    r"\S": Phrase("text that is not blank"),
    r"^[^\x00]*$": _NO_NUL,
    r"^[^\x00-\x1f]+$": _ONE_LINE,
    r"^[^\x00-\x1f]{1,128}$": _SHORT_LINE,
    r"^[^\x00-\x1f]{1,128}$(?!\n)": _SHORT_LINE,
    r"^[^\x00-\x20][^\x00-\x1f]*(?<!\s)$": Phrase("one line of text, with no space at either end"),
    r"^[!-~]{1,128}$": Phrase("1 to 128 ASCII characters, without spaces"),
    r"^[A-Za-z_][A-Za-z0-9_]*$(?!\n)": Phrase(
        "made of letters, digits and underscores, and not start with a digit"
    ),
    r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$(?!\n)": Phrase(
        "1 to 128 letters, digits, underscores, dots or hyphens, and not start with a dot or hyphen"
    ),
    r"^[^\s/@*]+$": Phrase("a host such as example.com, with no scheme, path, user or wildcard"),
    r"^/[^\x00]*$": Phrase("an absolute path"),
    r"^[0-9a-f]{64}$(?!\n)": Phrase("64 lowercase hex digits"),
    r"^[0-9a-f]{128}$(?!\n)": Phrase("128 lowercase hex digits"),
    r"^([0-9a-f]{2})+$(?!\n)": Phrase("pairs of lowercase hex digits"),
    r"^[0-9]{1,18}$": _CURSOR,
    r"^[0-9]{1,12}-[0-9]{1,18}$": _CURSOR,
    r"^[1-9][0-9]{0,8}$": _CURSOR,
}
"""What each `Meta(pattern=...)` asks for, to follow "must be". A test finds any that is missing."""
_PATTERNS_AS_QUOTED = {repr(pattern): words for pattern, words in PATTERNS_IN_WORDS.items()}


def in_words(error: Exception | str, name: str = "") -> Phrase:
    """Say what is wrong, and where, in one sentence. `name` is that of the value as a whole."""
    problem, is_key, path = str(error), "", ""
    if found := _PLACE.fullmatch(problem):
        problem, is_key, path = found.groups("")
    place = _place(f".{name}{path}" if name else path)
    if is_key:
        place = Phrase("each name in {place}", place=place) if place else Phrase("each name")
    return _Sentence("{problem}", problem=_problem(problem, place))


class _Sentence(Phrase):
    def __str__(self) -> str:
        text = super().__str__()
        return text[:1].upper() + text[1:]


def _place(path: str) -> Phrase | None:
    """Turn `.steps[0].title` into "`title` of item 1 of `steps`"."""
    place = None
    for name, index in _STEP.findall(path):
        if name:
            step = Phrase("`{name}`", name=name)
        elif index == "...":
            step = Phrase("a value")
        else:
            step = Phrase("item {number}", number=int(index) + 1)
        place = Phrase("{part} of {whole}", part=step, whole=place) if place else step
    return place


def _problem(problem: str, place: Phrase | None) -> Phrase:
    field = place or Phrase("the value")
    if found := re.fullmatch(r"Expected `([^`]*)`(?:, got `(.*)`)?", problem):
        return Phrase("{field} must be {wanted}.", field=field, wanted=_type(found[1]))
    if found := re.fullmatch(r"Expected `str` matching regex (.*)", problem):
        wanted = _PATTERNS_AS_QUOTED.get(found[1], Phrase("in its documented form"))
        return Phrase("{field} must be {wanted}.", field=field, wanted=wanted)
    if found := re.fullmatch(r"Expected `(\w+)` of length ([<>])= (\d+)", problem):
        return _length(field, found[1] == "str", found[2] == "<", int(found[3]))
    if found := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+)", problem):
        return _bound(field, found[1], found[2])
    if re.match(r"Expected `array` of ", problem):
        return Phrase("{field} has the wrong number of items.", field=field)
    if found := re.fullmatch(r"Invalid (?:enum )?value (.*)", problem, re.DOTALL):
        return Phrase("{field} cannot be {value}.", field=field, value=found[1][:_QUOTED])
    if found := re.fullmatch(r"Object (missing|contains) \w+ field `(.*)`", problem, re.DOTALL):
        field = Phrase("`{name}`", name=found[2][:_QUOTED])
        field = Phrase("{part} of {whole}", part=field, whole=place) if place else field
        if found[1] == "missing":
            return Phrase("{field} is required.", field=field)
        return Phrase("{field} is an unknown field.", field=field)
    reason = problem[:300].rstrip(".")  # A sentence of our own, from a `__post_init__`.
    if place:
        return Phrase("{field}: {reason}.", field=place, reason=reason)
    return Phrase("{reason}.", reason=reason)


def _type(union: str) -> Phrase:
    names = [name for name in union.split(" | ") if name != "null"] or ["null"]
    wanted, *others = (_TYPES.get(name, _TYPES["str"]) for name in names)
    for other in others:
        wanted = Phrase("{one} or {other}", one=wanted, other=other)
    return wanted


def _length(field: Phrase, is_text: bool, is_most: bool, limit: int) -> Phrase:
    if not is_most and limit == 1:
        return Phrase("{field} cannot be empty.", field=field)
    if is_text and is_most:
        return Phrase("{field} is at most {limit} characters.", field=field, limit=limit)
    if is_text:
        return Phrase("{field} is at least {limit} characters.", field=field, limit=limit)
    if is_most:
        return Phrase("{field} has at most {limit} items.", field=field, limit=limit)
    return Phrase("{field} has at least {limit} items.", field=field, limit=limit)


def _bound(field: Phrase, comparison: str, limit: str) -> Phrase:
    return {
        "<=": Phrase("{field} must be at most {limit}.", field=field, limit=limit),
        ">=": Phrase("{field} must be at least {limit}.", field=field, limit=limit),
        "<": Phrase("{field} must be less than {limit}.", field=field, limit=limit),
        ">": Phrase("{field} must be more than {limit}.", field=field, limit=limit),
    }[comparison]
