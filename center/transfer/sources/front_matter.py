"""The YAML block that a Markdown note may start with."""

import re
from textwrap import dedent
from typing import Any
from unicodedata import normalize

import yaml

from center.errors import Invalid

_RULE = r"[^\S\n]*(?:\n|\Z)"
_BLOCK = re.compile(rf"\A[\s\ufeff]*---{_RULE}(.*?)^(?:---|\.\.\.){_RULE}", re.DOTALL | re.M)
_OPENING = re.compile(r"[\s\ufeff]*(---|\+\+\+)")
_PRIVATE = re.compile(
    r"""(?:^|[{,])[ \t-]*+["']?(?:is[ _-]?)?private["']?[ \t]*+[:=]++"""
    r"""(?:[ \t]*+(?:#.*)?\n(?=[ \t]|- ))?[ \t"'\[-]*+"""
    r"""(?!(?:false|no|n|off|0|null|none|~|)["'\]]*[ \t]*(?:$|[,}#]))"""
    r"""|^[ \t]*+visibility[ \t]*+:++[ \t"']*+private\b""",
    re.IGNORECASE | re.MULTILINE,
)
_KEY = re.compile(r"""["']?(\w[\w .()/-]{0,79}?)["']?[ \t]*[:\uff1a](?!//)""")
_ENTRY_START = re.compile(r"\n(?=[^\s#\]}-])")
_MAX_DEPTH, _MAX_BLOCKS, _MAX_ENTRIES = 40, 8, 1000


class _TextLoader(yaml.CBaseLoader):
    """Reads every value as text, except a null."""


_NULL = "tag:yaml.org,2002:null"
_TextLoader.add_implicit_resolver(_NULL, re.compile(r"(?:~|null)\Z", re.IGNORECASE), list("~nN"))
_TextLoader.add_constructor(_NULL, lambda _loader, _node: None)


def split(text: str) -> tuple[str, str]:
    """The block's YAML, and the text after it."""
    found = _BLOCK.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def split_all(text: str) -> tuple[list[str], str]:
    """Every block at the start, and the text after them. Some tools put theirs above a note's own.

    Prose between two rules is no block.
    """
    blocks: list[str] = []
    while len(blocks) < _MAX_BLOCKS and (found := _BLOCK.match(text)):
        block = re.sub(r"[^\S\n\t]", " ", found[1])
        lines = [line for line in map(str.strip, block.split("\n")) if line]
        keyed = [line for line in lines if _KEY.match(line.lstrip("{ "))]
        is_prose = lines[:1] != keyed[:1] and len(keyed) * 2 <= len(lines)
        # "A sentence may have a colon: like this", but names of properties are short.
        is_prose |= bool(keyed) and all(len(line.partition(":")[0].split()) > 2 for line in keyed)
        if is_prose if blocks else not keyed and any(line[0] != "#" for line in lines):
            break
        blocks.append(block)
        text = text[found.end() :]
    return blocks, text


def says_private(text: str) -> bool:
    """Whether the front matter has a `private` that says anything but no.

    By its line alone: neither a slip in the YAML nor a missing end must expose the note.
    """
    end = 0
    for _ in range(_MAX_BLOCKS):
        if found := _BLOCK.match(text[end:]):
            end += found.end()
    return has_private_line(text if _OPENING.match(text, end) else text[:end])


def has_private_line(lines: str) -> bool:
    return bool(_PRIVATE.search(normalize("NFKC", lines)))


def salvage(block: str) -> dict[str, Any]:
    """Parse a block that is not valid as a whole, one property at a time."""
    properties: dict[str, Any] = {}
    for entry in _ENTRY_START.split(dedent(block.expandtabs(2)), _MAX_ENTRIES):
        first_line = entry.strip().partition("\n")[0]
        try:
            properties |= parse(entry)
        except Invalid:
            if key := _KEY.match(first_line):
                items = re.findall(r"^ *- +(.*)", entry, re.MULTILINE)
                value = first_line[key.end() :].strip()
                if not value.startswith(("{{", "<%")):  # A template's placeholder.
                    properties[key[1]] = value or items
    return properties


def parse(block: str, *, typed: bool = False) -> dict[str, Any]:
    """Parse the YAML.

    Unless `typed`, every value but a null stays as it was written: `no` and `007` are text.
    """
    try:
        _check_bounded(block)
        loader = yaml.CSafeLoader if typed else _TextLoader
        properties = yaml.load(block, loader) or {}  # noqa: S506
    except (yaml.YAMLError, ValueError, OverflowError):
        raise Invalid("Its front matter is not valid YAML.") from None
    if not isinstance(properties, dict):
        raise Invalid("Its front matter is not a list of properties.")
    return properties


def _check_bounded(block: str) -> None:
    """Refuse YAML that is unsafe to load.

    Aliases can multiply into gigabytes, and depth or a wrong `!!type` can crash the loader.
    """
    depth = 0
    for event in yaml.parse(block, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None) or depth > _MAX_DEPTH:
            raise Invalid("Its front matter uses YAML aliases or types, or is nested too deeply.")
