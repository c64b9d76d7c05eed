"""Times, sizes, kinds and names, as people say them."""

import re
from datetime import datetime

from babel.dates import format_date

from center.access.principal import OPERATOR_ID
from center.messages import message_key
from center.vault.content import Content
from center.vault.listing import Summary
from gateway.sizes import in_binary_units
from gateway.web.language import _, current_language, ngettext
from gateway.web.zone import current_zone

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_RECENT_SECONDS = 14 * _DAY
# Patterns of Unicode's CLDR, by how many parts of the date are known.
_DATE_PATTERNS = {1: message_key("y"), 2: message_key("MMM y"), 3: message_key("d MMM y")}
_KINDS = {
    "memory": message_key("Memory"),
    "card": message_key("Card"),
    "file": message_key("File"),
    "credential": message_key("Secret"),
    "login": message_key("Login"),
    "token": message_key("Token"),
    "otp": message_key("One-time code"),
    "account": message_key("Account"),
    "env": message_key("Environment"),
    "brain": message_key("Hub"),
    "persona": message_key("Persona"),
    "workflow": message_key("Workflow"),
    "workflow_template": message_key("Workflow template"),
}
_PEOPLE = (("owner:", message_key("The owner")), ("g.", message_key("A token's bearer")))
_CONFIGURED = "static:"
"""Begins the subject of a token from the server's settings, such as a quickstart's own."""
_SCOPES = {
    "read": message_key("Read"),
    "write": message_key("Write only"),
    "read_write": message_key("Read and write"),
    "read_write_delete": message_key("Read, write and delete"),
    "allow_all": message_key("Everything"),
}
_MARKS = re.compile(r"(?m)^ *(#+|[-*>]|```.*|[-|:]{3,})( |$)|\*\*|`")
_TASK = re.compile(r"(?m)^\[([ xX])](?= )")
_SENTENCE_ENDS = ".!?:;,…。！？：；，"
_LINK = re.compile(r"!?\[([^]\n]*)]\([^)\n]*\)|!?\[\[(?:[^]|\n]*\|)?([^]\n]+)]]")


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, current_zone())


def exact(time: float) -> str:
    return f"{moment(time):%Y-%m-%d %H:%M %Z}"


def relative(time: float, now: float) -> str:
    apart = abs(int(now - time))
    if apart >= _RECENT_SECONDS:
        return about(moment(time).date().isoformat())
    if apart < _MINUTE:
        return _("just now")
    return _("{span} ago", span=span(apart)) if time < now else _("in {span}", span=span(apart))


def span(seconds: int) -> str:
    """Say a length of time in its largest whole unit."""
    if seconds >= _DAY:
        return ngettext("{count} day", "{count} days", seconds // _DAY)
    if seconds >= _HOUR:
        return ngettext("{count} hour", "{count} hours", seconds // _HOUR)
    return ngettext("{count} minute", "{count} minutes", seconds // _MINUTE)


def about(date: str) -> str:
    """Say a day, a month or a year, from its ISO form."""
    parts = [int(part) for part in date.split("-")]
    year, month, day = [*parts, 1, 1][:3]
    first_day = datetime(year, month, day, tzinfo=current_zone())
    return format_date(
        first_day, _(_DATE_PATTERNS[len(parts)]), current_language().replace("-", "_")
    )


def size(length: int) -> str:
    if length >= 1024:
        return in_binary_units(length)
    return ngettext("{count} byte", "{count} bytes", length)


def kind(kind: str, form: str) -> str:
    return _(_KINDS.get(form) or _KINDS[kind])


def person(subject: str) -> str:
    if subject == OPERATOR_ID:
        return _("The operator")
    if subject.startswith(_CONFIGURED):
        return _("Server token {id}", id=subject.removeprefix(_CONFIGURED)[:6])
    return next((_(name) for start, name in _PEOPLE if subject.startswith(start)), subject)


def scope(name: str) -> str:
    return _(_SCOPES[name])


def heading(asset: Summary) -> str:
    """Name a row. A first line that stands in for a title loses Markdown's marks."""
    is_first_line = asset.title == Content(body=asset.body or "").heading
    return (is_first_line and excerpt(asset.title)) or asset.title or _("Untitled")


def excerpt(markdown: str) -> str:
    """How a note starts, on one line and without Markdown's marks."""
    text = _LINK.sub(r"\1\2", _MARKS.sub("", markdown[:400]))
    text = _TASK.sub(lambda box: "☐" if box[1] == " " else "☑", text)
    lines = filter(None, (line.strip(" |") for line in text.splitlines()))
    return " ".join(line if line[-1] in _SENTENCE_ENDS else f"{line} ·" for line in lines).rstrip(
        " ·"
    )
