"""The date that a memory is about: a day, a month or a year."""

import calendar
import re
from datetime import date

from center.errors import Invalid

Days = tuple[int, int]
"""The first and the last day, as ordinals."""

_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")


def days_of(text: str, field: str = "date") -> Days:
    try:
        if not (found := _DATE.fullmatch(text)):
            raise ValueError
        year, month, day = (int(part) if part else None for part in found.groups())
        first = date(year or 0, 1 if month is None else month, 1 if day is None else day)
    except ValueError:
        raise Invalid(
            "`{field}` is an absolute date: 2026-08-18, 2026-08 or 2026.", field=field
        ) from None
    last_month = month or 12
    last = first.replace(
        month=last_month, day=day or calendar.monthrange(first.year, last_month)[1]
    )
    return first.toordinal(), last.toordinal()


def span_of(text: str, field: str) -> Days:
    """Read one date, or two with a slash between them."""
    start, _, end = text.partition("/")
    first, last = days_of(start.strip(), field)[0], days_of((end or start).strip(), field)[1]
    if first > last:
        raise Invalid("`{field}` ends before it starts.", field=field)
    return first, last
