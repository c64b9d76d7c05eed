"""Times and sizes, as people say them."""

from datetime import UTC, datetime

_SPANS = ((86400, "day"), (3600, "hour"), (60, "minute"))
_RECENT_SECONDS = 14 * 86400


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def relative(time: float, now: float) -> str:
    apart = abs(int(now - time))
    if apart >= _RECENT_SECONDS:
        return f"{moment(time).day} {moment(time):%b %Y}"
    for seconds, unit in _SPANS:
        if apart >= seconds:
            span = count(apart // seconds, unit)
            return f"{span} ago" if time < now else f"in {span}"
    return "just now"


def size(length: int) -> str:
    for unit, name in ((1024**2, "MiB"), (1024, "KiB")):
        if length >= unit:
            return f"{length / unit:.1f}".removesuffix(".0") + f" {name}"
    return count(length, "byte")
