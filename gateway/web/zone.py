"""The time zone of the browser that a page is being made for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


def current_zone() -> tzinfo:
    return _zone.get()


@contextmanager
def in_zone(name: str) -> Iterator[None]:
    """Use the zone with that IANA name, or UTC if there is none."""
    try:
        zone = ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        zone = UTC
    before = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(before)
