"""Points a text's links at files, in a way that can be undone exactly."""

import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, unquote

# The parser's tokens have no offsets, so it says what is linked, and this only finds where.
_PLACES = re.compile(
    r"(?P<code>^(?P<fence>```|~~~)(?s:.*?)(?:^(?P=fence)|\Z)|`[^`\n]{1,1024}`)"
    r"|(?P<embeds>!?)\[\[(?P<name>[^\[\]|#\n]{1,1024}?)(?P<heading>#[^\[\]|\n]{0,1024}?)?"
    r"(?P<words>\\?\|[^\[\]\n]{0,1024})?\]\](?!\()"
    r"|\]\((?:<(?P<spaced>[^<>#\n]{1,1024})>|(?P<path>(?:[^\s()#<]|\([^\s()]{0,64}\)){1,1024}))",
    re.MULTILINE,
)


def relinked(text: str, file_of: Callable[[str], str | None]) -> dict[str, str]:
    """Map a new form of each link to its present one. `file_of` gives None to leave a link be."""
    forms = {}
    for found in _PLACES.finditer(text):
        if name := found["name"]:
            if path := file_of(name.strip()):
                heading, words = found["heading"] or "", found["words"] or ""
                if not (words or found["embeds"]):
                    start = text.rfind("\n", max(found.start() - 4096, 0), found.start()) + 1
                    is_in_table = text[start] == "|"
                    words = f"\\|{name}" if is_in_table else f"|{name}"
                forms[f"{found['embeds']}[[{path.removesuffix('.md')}{heading}{words}]]"] = found[0]
        elif (name := found["spaced"] or found["path"]) and (path := file_of(unquote(name))):
            forms[f"]({quote(path)}"] = found[0]
    return forms


def swapped(text: str, forms: Mapping[str, str]) -> str:
    """Replace each link that is a key of `forms`."""
    return _PLACES.sub(lambda found: forms.get(found[0], found[0]), text) if forms else text
