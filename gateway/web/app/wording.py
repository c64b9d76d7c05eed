"""Times, sizes, kinds and names, as people say them."""

import calendar
import re
from datetime import UTC, datetime

from center.access.principal import OPERATOR_ID

_SPANS = ((86400, "day"), (3600, "hour"), (60, "minute"))
_RECENT_SECONDS = 14 * 86400
_KINDS = {
    "memory": "Memory",
    "card": "Card",
    "file": "File",
    "credential": "Secret",
    "login": "Login",
    "token": "Token",
    "otp": "One-time code",
    "account": "Account",
    "env": "Environment",
    "brain": "Hub",
    "persona": "Persona",
    "workflow": "Workflow",
    "workflow_template": "Workflow template",
}
_PEOPLE = (("owner:", "The owner"), ("g.", "A token's bearer"))
_SCOPES = {
    "read": "Read",
    "write": "Write only",
    "read_write": "Read and write",
    "read_write_delete": "Read, write and delete",
    "allow_all": "Everything",
}
_MARKS = re.compile(r"(?m)^ *(#+|[-*>]|```.*|[-|:]{3,})( |$)|\*\*|`")
_LINK = re.compile(r"!?\[([^]\n]*)]\([^)\n]*\)")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def exact(time: float) -> str:
    return f"{moment(time):%Y-%m-%d %H:%M UTC}"


def relative(time: float, now: float) -> str:
    apart = abs(int(now - time))
    if apart >= _RECENT_SECONDS:
        return f"{moment(time).day} {moment(time):%b %Y}"
    for seconds, unit in _SPANS:
        if apart >= seconds:
            span = count(apart // seconds, unit)
            return f"{span} ago" if time < now else f"in {span}"
    return "just now"


def about(date: str) -> str:
    """A day, a month or a year, from its ISO form."""
    year, *rest = map(int, date.split("-"))
    month = [calendar.month_abbr[rest[0]]] if rest else []
    return " ".join(map(str, [*rest[1:], *month, year]))


def size(length: int) -> str:
    for unit, name in ((1024**2, "MiB"), (1024, "KiB")):
        if length >= unit:
            return f"{length / unit:.1f}".removesuffix(".0") + f" {name}"
    return count(length, "byte")


def kind(kind: str, form: str) -> str:
    return _KINDS.get(form) or _KINDS[kind]


def person(subject: str) -> str:
    if subject == OPERATOR_ID:
        return "The operator"
    return next((name for start, name in _PEOPLE if subject.startswith(start)), subject)


def scope(name: str) -> str:
    return _SCOPES[name]


def excerpt(markdown: str) -> str:
    """How a note starts, on one line and without Markdown's marks."""
    text = _LINK.sub(r"\1", _MARKS.sub("", markdown[:400]))
    lines = filter(None, (line.strip(" |") for line in text.splitlines()))
    return " ".join(line if line[-1] in ".!?:;,…。" else f"{line} ·" for line in lines).rstrip(" ·")
