"""The one Markdown parser: CommonMark with tables, task lists, bare URLs and wiki links.

`[[Note#heading|words]]` gives the tokens of `[words](Note#heading)`, and `![[picture.png]]` those
of `![](picture.png)`, so whoever reads tokens meets one kind of link and one kind of image.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING
from unicodedata import category
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

MAX_SEARCHED = 64 * 1024
"""Characters. The worst text, all brackets, takes the parser about a second at this length."""
_MAX_ADDRESS = 4096
_MAX_PIECE = 8 * 1024
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,1024})(?:\|([^\[\]\n]{0,1024}))?\]\](?!\()")
_MAY_LINK = re.compile(r"\[\[|\]:|\]\((?!https?://)")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_MAY_MARK = re.compile(r"\[\[|\]:|\]\(|#[^\s#]")
_TAG_RUN = re.compile(r"#((?:[\w/-]|[^\s\x00-\x7f]){1,1024})")
_JOINERS = "_/-\u200c\u200d\u30fb\u00b7\u0f0b"
_HEX = re.compile(r"[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8}", re.IGNORECASE)
_NO_WORD = re.compile(r"(?=.*\d).{6,}|(.*\d){2}.*|(.)\2+|((.)\4)+|f{2}.{4}", re.IGNORECASE)
"""Hex digits that spell nothing, as `cafe` and `b2b` do."""
_STYLED = re.compile(r"(colou?r|background|fill|stroke|solid)\W{1,3}\Z", re.IGNORECASE)
_HTML_CODE = re.compile(r"<(/?)(?:style|script|code|pre)\b", re.IGNORECASE)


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
    text = text[:MAX_SEARCHED]
    if not _MAY_LINK.search(text):
        return ()
    # One long link definition can be referred to thousands of times.
    distinct = {_address(token): token for token in every_token(_link_parser().parse(text))}
    targets = map(target_of, distinct.values())
    return tuple(dict.fromkeys(target.name for target in targets if target and target.name))


def tags_and_links(text: str) -> tuple[list[str], list[str]]:
    """List a whole text's `#tags`, and the notes and files that it links to. Code has neither."""
    if not _MAY_MARK.search(text):
        return [], []
    tags, links, is_code = [], {}, False
    definitions: dict[str, object] = {}
    for block in _outline_parser().parse(text, definitions):
        may_mark = _MAY_MARK.search(block.content) or (definitions and "[" in block.content)
        if block.type != "inline" or not (may_mark or _HTML_CODE.search(block.content)):
            continue
        for piece in _pieces(block.content):
            for token in every_token(_tag_parser().parseInline(piece, definitions)):
                if token.type == "html_inline" and (element := _HTML_CODE.match(token.content)):
                    is_code = not element[1]
                elif token.type == "tag" and not is_code:
                    tags.append(token.content)
                elif address := _address(token):
                    links[address] = token
    targets = map(target_of, links.values())
    return tags, [target.name for target in targets if target and target.name]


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


@cache
def _outline_parser() -> "MarkdownIt":
    """Finds blocks only, so it can afford lists as deep as an outliner's."""
    parser = new_parser().disable(["linkify", "inline"])
    parser.options["maxNesting"] = 100
    return parser


@cache
def _tag_parser() -> "MarkdownIt":
    """Knows HTML, to pass over its attributes. Nothing is rendered with it."""
    parser = new_parser().disable("linkify")
    parser.options["html"] = True
    parser.inline.ruler.before("link", "tag", _tag)
    return parser


def _pieces(paragraph: str) -> Iterator[str]:
    """Cut a huge paragraph between lines or words: the parser's time grows faster than its text."""
    start = 0
    while start < len(paragraph):
        end = start + _MAX_PIECE
        if end < len(paragraph):
            gaps = (paragraph.rfind(gap, start + 1, end) for gap in "\n ")
            end = next((at for at in gaps if at > 0), end)
        piece, start = paragraph[start:end], end
        if "]" in piece or "#" in piece or "<" in piece:
            yield piece


def _tag(state: "StateInline", silent: bool) -> bool:
    source, at = state.src, state.pos
    if source[at] != "#" or silent or state.linkLevel:
        return False
    if source.count("$$", 0, at) % 2 and "$$" in source[at:]:  # Within a formula.
        return False
    before = source[max(at - 16, 0) : at]
    if before.rstrip("*_~=")[-1:].strip() not in ("", "\u3002", "\uff0c", "\u3001"):
        return False
    if bracketed := _WIKI_LINK.match(source, at + 1, state.posMax):  # Logseq's, also a link.
        name, length = bracketed[2].strip(), 0
    else:
        run = _TAG_RUN.match(source, at, state.posMax)
        name = "".join(takewhile(_is_in_tag, run[1] if run else ""))
        length, name = len(name), name.rstrip("/_" if before.endswith("_") else "/")
        if not any(category(char)[0] in "LSC" and char not in _JOINERS for char in name):
            return False
        is_styled = _STYLED.search(before) or source.startswith(";", at + 1 + length)
        if _HEX.fullmatch(name) and (is_styled or _NO_WORD.fullmatch(name)):
            return False
    state.push("tag", "", 0).content = name
    state.pos += 1 + length
    return True


def _is_in_tag(char: str) -> bool:
    """Letters with their marks, digits and emoji, also those newer than Python's tables."""
    kind = category(char)
    is_flag_part = "\U000e0020" <= char <= "\U000e007f"
    return kind[0] in "LMN" or kind in ("So", "Sk", "Cn") or char in _JOINERS or is_flag_part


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
        address = quote(re.sub("^/+", "/", written), safe="/#")  # Two slashes would name a site.
        if found[1]:
            image = state.push("image", "img", 0)
            image.attrs, image.content = {"src": address}, words
        else:
            state.push("link_open", "a", 1).attrs = {"href": address}
            state.push("text", "", 0).content = words or written.lstrip("#")
            state.push("link_close", "a", -1)
    state.pos = found.end()
    return True
