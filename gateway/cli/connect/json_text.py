"""Changes a JSON text only where its value changes, so that layout and comments survive."""

import json
import re
from dataclasses import dataclass
from typing import Any

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_value_at = json.JSONDecoder().raw_decode


def without_comments(text: str) -> str:
    """The text with blanks for its comments, so that every position stays where it is."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def rewritten(text: str, value: object) -> str:
    """The text, made to hold this value. What is new goes at the end of its object or list."""
    while (changed := _Text(text).one_step_to(value)) != text:
        text = changed
    return text


@dataclass(frozen=True)
class _Member:
    """An entry of an object or a list, and where it stands."""

    key: str | int
    value: object
    start: int
    value_start: int
    end: int


class _Text:
    def __init__(self, text: str) -> None:
        self._text, self._bare = text, without_comments(text)
        indented = re.search(r'^[ \t]+(?=")', self._bare, re.MULTILINE)
        self._unit = indented[0] if indented else "  "

    def one_step_to(self, new: object) -> str:
        start = self._next(0)
        old, end = _value_at(self._bare, start)
        return self._text if old == new else self._step(start, end, old, new)

    def _step(self, start: int, end: int, old: object, new: Any) -> str:
        is_alike = type(old) is type(new)
        if not is_alike or not isinstance(old, dict | list):
            return self._text[:start] + self._dumped(new, self._indent(start)) + self._text[end:]
        members = self._members(start, end)
        wanted = new if isinstance(old, dict) else dict(enumerate(new))
        present = {each.key: each for each in members}  # Of two with one key, the last counts.
        for member in present.values():
            if member.key in wanted and wanted[member.key] == member.value:
                continue
            if member.key not in wanted or (isinstance(old, list) and len(new) < len(old)):
                return self._without(member, members)
            return self._step(member.value_start, member.end, member.value, wanted[member.key])
        key = next(key for key in wanted if key not in present)
        return self._with(key, wanted[key], members, start, end)

    def _members(self, start: int, end: int) -> list[_Member]:
        members: list[_Member] = []
        position = self._next(start + 1)
        while position < end - 1:
            key, value_start = len(members), position
            if self._bare[start] == "{":
                key, after_key = _value_at(self._bare, position)
                value_start = self._next(after_key)
            value, value_end = _value_at(self._bare, value_start)
            members.append(_Member(key, value, position, value_start, value_end))
            position = self._next(value_end)
        return members

    def _with(
        self, key: str | int, value: object, members: list[_Member], start: int, end: int
    ) -> str:
        text, outer = self._text, self._indent(start)
        inner = outer + self._unit
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        # After any comment, so that it stays beside what it is about.
        place = len(text[: end - 1].rstrip())
        if members and "\n" not in text[start:end]:
            added = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            added = f"\n{inner}{label}{self._dumped(value, inner)}"
            added += "" if "\n" in text[place:end] else f"\n{outer}"
        comma = members[-1].end if members else place
        return text[:comma] + ("," if members else "") + text[comma:place] + added + text[place:]

    def _without(self, member: _Member, members: list[_Member]) -> str:
        text, place = self._text, members.index(member)
        start, end = len(text[: member.start].rstrip()), member.end
        if len(members) > 1:
            comma = self._bare.index(",", members[min(place, len(members) - 2)].end)
            text = text[:comma] + text[comma + 1 :]
            if comma < start:
                start, end = start - 1, end - 1
        line = text[text.rfind("\n", 0, start) + 1 : start]
        if without_comments(line) != line and "\n" in text[start:end] and text[end] not in "\r\n":
            return text[:start] + "\n" + text[end:]  # Or the comment would swallow what follows.
        return text[:start] + text[end:]

    def _next(self, position: int) -> int:
        return _match_end(_BETWEEN_VALUES, self._bare, position)

    def _indent(self, position: int) -> str:
        line = self._text.rfind("\n", 0, position) + 1
        return self._text[line : _match_end(_INDENT, self._text, line)]

    def _dumped(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._unit, ensure_ascii=False).replace("\n", f"\n{indent}")


def _match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
