"""Where an imported note keeps the properties that have no field: under a rule, after its text.

There a search and an assistant find them and their links work, and no excerpt starts with them.
"""

import re

_RULE = "\n\n---\n"
_STARTS_WITH_PROPERTY = re.compile(r"---|[^:\n]{1,80}:")


def joined(prose: str, listing: str) -> str:
    return _RULE.join(filter(None, (prose.lstrip("\n").rstrip(), listing.rstrip())))


def split(body: str) -> tuple[str, str]:
    """The text, and what may be its list of properties."""
    prose, rule, listing = body.rpartition(_RULE)
    return (prose, listing) if rule and "\n\n" not in listing else (body, "")


def is_moved(old: str, new: str) -> bool:
    """Whether `new` says nothing new, and `old` has the properties first, as it once was done."""
    old_words, new_words = (set(re.findall(r"\w+", body.lower())) for body in (old, new))
    return bool(_STARTS_WITH_PROPERTY.match(old)) and new_words <= old_words
