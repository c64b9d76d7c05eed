"""The YAML block that a Markdown note may start with."""

import re
from typing import Any

import yaml

from center.errors import Invalid

_BLOCK = re.compile(
    r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE
)
_PRIVATE = re.compile(
    r"""(?:^|[{,])[ \t]*+["']?private["']?\s*:\s*["']?(true|yes|on|1)\b""", re.I | re.M
)
_MAX_DEPTH = 40


def split(text: str) -> tuple[str, str]:
    """The block's YAML, and the text after it."""
    found = _BLOCK.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def says_private(text: str) -> bool:
    """Whether the front matter marks the note as private.

    By its line alone: neither a slip in the YAML nor a missing end must expose the note.
    """
    block, body = split(text)
    block = text if body == text and text.lstrip().startswith("---") else block
    return bool(_PRIVATE.search(block))


def parse(block: str, *, typed: bool = False) -> dict[str, Any]:
    """Parse the YAML.

    Unless `typed`, every value stays as it was written: `no` and `007` are text.
    """
    try:
        _check_bounded(block)
        loader = yaml.CSafeLoader if typed else yaml.CBaseLoader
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
