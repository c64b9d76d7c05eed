"""The one Markdown parser: CommonMark with tables, task lists, bare URLs and wiki links.

`[[Note#heading|words]]` gives the tokens of `[words](Note#heading)`, and `![[picture.png]]` those
of `![](picture.png)`, so whoever reads tokens meets one kind of link and one kind of image.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_MAX_SEARCHED = 64 * 1024
"""Characters. The worst text, all brackets, takes the parser about a second at this length."""
_MAX_ADDRESS = 4096
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,1024})(?:\|([^\[\]\n]{0,1024}))?\]\](?!\()")
_MAY_LINK = re.compile(r"\[\[|\]:|\]\((?!https?://)")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    """Where a link leads within the vault, as it was written."""

    name: str
    """A title or a path. Empty for a heading of the same note."""
    heading: str


def target_of(token: "Token") -> Target | None:
    """Read a link's or an image's target. Other tokens, and web addresses, have none."""
    address = _address(token)[:_MAX_ADDRESS]
    if token.type not in ("link_open", "image") or _ELSEWHERE.match(address):
        return None
    name, _, heading = address.partition("#")
    return Target(unquote(name).strip(), unquote(heading).rpartition("#")[2].strip())


def every_token(blocks: Sequence["Token"]) -> Iterator["Token"]:
    for block in blocks:
        yield block
        yield from block.children or ()


def linked_names(text: str) -> tuple[str, ...]:
    """List the notes and files that a text links to, each once, from its first 64 KiB."""
    text = text[:_MAX_SEARCHED]
    if not _MAY_LINK.search(text):
        return ()
    # One long link definition can be referred to thousands of times.
    distinct = {_address(token): token for token in every_token(_link_parser().parse(text))}
    targets = map(target_of, distinct.values())
    return tuple(dict.fromkeys(target.name for target in targets if target and target.name))


def new_parser() -> "MarkdownIt":
    """Make a parser that takes no raw HTML, and no address but the web's, mail's or a note's."""
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            return bool(_FOLLOWABLE.match(url)) or not _ELSEWHERE.match(url)

    options = {"breaks": True, "html": False, "maxNesting": 20, "linkify": True, "tasklists": True}
    parser = Parser("js-default", options)
    if parser.linkify:
        parser.linkify.set({"fuzzy_link": False})  # Or `README.md` would be a site in Moldova.
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    return parser


def _address(token: "Token") -> str:
    return str(token.attrs.get("href") or token.attrs.get("src") or "")


@cache
def _link_parser() -> "MarkdownIt":
    parser = new_parser().disable("linkify")
    parser.core.ruler.before("inline", "skip_prose", _skip_prose)
    return parser


def _skip_prose(state: "StateCore") -> None:
    """Spare the inline parser, which is the slow part, each paragraph that can hold no link."""
    for token in state.tokens:
        if "[" not in token.content:
            token.content = ""


def _wiki_link(state: "StateInline", silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not (found and found[2].strip()):
        return False
    if not silent:
        written, words = found[2].rstrip("\\").strip(), (found[3] or "").strip()
        address = quote(written, safe="/#")
        if found[1]:
            image = state.push("image", "img", 0)
            image.attrs, image.content = {"src": address}, words
        else:
            state.push("link_open", "a", 1).attrs = {"href": address}
            state.push("text", "", 0).content = words or written.lstrip("#")
            state.push("link_close", "a", -1)
    state.pos = found.end()
    return True
