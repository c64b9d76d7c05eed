"""Times, sizes and kinds, as people say them."""

import re
from datetime import UTC, datetime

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


def kind(kind: str, form: str) -> str:
    return _KINDS.get(form) or _KINDS[kind]


def excerpt(markdown: str) -> str:
    """How a note starts, without the marks that begin its lines or stress its words."""
    return re.sub(r"(?m)^ *(#+|[-*>]|```.*)( |$)|\*\*|`", "", markdown[:400])
