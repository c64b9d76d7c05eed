"""Tags, as a person types them into a field."""

import re

# Every script's comma: ASCII, full-width, ideographic, small, vertical, Arabic, Armenian, Ethiopic.
_BETWEEN_TAGS = re.compile("[,，、､﹐﹑︐︑،՝፣]|\\s(?=[#＃]\\S)")


def split_tags(typed: str) -> list[str]:
    """Split at commas and before each `#tag`. Each tag comes once, without its leading #."""
    tags: dict[str, str] = {}
    for part in _BETWEEN_TAGS.split(typed):
        if tag := part.strip().lstrip("#＃").strip():
            tags.setdefault(tag.casefold(), tag)
    return list(tags.values())
