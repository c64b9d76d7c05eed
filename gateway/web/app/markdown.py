"""Stored text as HTML, without raw HTML, and with no image but the vault's own pictures."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from markupsafe import Markup

from center.markdown import Target, every_token, new_parser, target_of
from gateway.web.language import _

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_RENDERED = 32 * 1024
"""Characters. The parser is pure Python, and shares the interpreter with every request."""
_MAX_HTML = 1024 * 1024
_OUTWARD = "noopener noreferrer nofollow"
_SIZED = re.compile(r"(?:(.*)\|)?([0-9]{1,4})(?:x[0-9]{1,4})?")
"""Obsidian reads `![[picture.png|300]]` as a width."""


@dataclass(frozen=True)
class Destination:
    """Where a link to a name leads."""

    page: str = ""
    picture: str = ""
    editor: str = ""
    """Where to create it, if it has no page."""


Locate = Callable[[str], Destination]


async def rendered(
    text: str, locate: Locate = lambda _name: Destination(), *, inline: bool = False
) -> Markup | None:
    """None for text that is better shown as it is. `inline` makes no paragraphs or lists."""
    if len(text) > MAX_RENDERED:
        return None
    return await asyncio.to_thread(_render, text, locate, inline)


def _render(text: str, locate: Locate, inline: bool) -> Markup | None:
    parser = _parser()
    blocks = parser.parseInline(text) if inline else parser.parse(text)
    tokens = list(every_token(blocks))
    # One long link definition can be referred to thousands of times.
    if sum(len(str(value)) for token in tokens for value in token.attrs.values()) > _MAX_HTML:
        return None
    opened = None
    for token, following in zip(tokens, tokens[1:] + tokens[:1], strict=True):
        token.attrs.pop("style", None)  # A column's alignment, which the content policy refuses.
        if token.type == "link_open":
            opened = token
            token.tag, token.attrs = _link(token, locate)
        elif token.type == "link_close" and opened:
            token.tag, opened = opened.tag, None
        elif token.type == "image":
            token.meta["html"] = _image(token, locate, is_in_link=opened is not None)
        elif token.type.startswith("heading_"):  # The page has its own h1.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
            if token.nesting == 1:
                words = "".join(each.content for each in following.children or ())
                token.attrs["id"] = _anchor(words)
    return Markup(parser.renderer.render(blocks, parser.options, {}))  # noqa: S704


def _link(token: "Token", locate: Locate) -> tuple[str, dict[str, str | int | float]]:
    """Choose the element and the attributes that lead to a link's or an image's target."""
    target = target_of(token)
    if target is None:
        address = token.attrs.get("href") or token.attrs["src"]
        return "a", {"href": address, "rel": _OUTWARD}
    if not target.name:
        return "a", {"href": _fragment(target) or "#content"}
    found = locate(target.name)
    if found.page:
        return "a", {"href": found.page + _fragment(target)}
    if found.editor:
        hint = _("No note has this name yet. Create it.")
        return "a", {"href": found.editor, "class": "unresolved", "title": hint}
    return "span", {
        "class": "unresolved",
        "title": _("Nothing here is named {name}.", name=target.name),
    }


def _image(token: "Token", locate: Locate, *, is_in_link: bool) -> Markup:
    """Link to a remote image: loading it would tell its host that the memory was read."""
    target, sized = target_of(token), _SIZED.fullmatch(token.content)
    words = (sized[1] if sized else token.content) or (target.name if target else "")
    if target and (picture := locate(target.name).picture):
        width = Markup(' width="{}"').format(sized[2]) if sized else ""
        return Markup('<img src="{}" alt="{}" loading="lazy"{}>').format(picture, words, width)
    if target is None:
        words = _("Image: {name}", name=words) if words else _("Image")
    tag, attributes = ("span", {}) if is_in_link else _link(token, locate)
    written = Markup().join(Markup(' {}="{}"').format(*each) for each in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(tag, written, words)


def _anchor(heading: str) -> str:
    """The prefix keeps a note's headings apart from the page's own ids."""
    return "-".join(["heading", *re.findall(r"\w+", heading.casefold())])


def _fragment(target: Target) -> str:
    return f"#{quote(_anchor(target.heading))}" if target.heading else ""


def _list_item(renderer: Any, tokens: Sequence["Token"], index: int, *rest: Any) -> str:
    """Give a task's box a name, which the parser's own rule does not."""
    item: str = renderer.renderToken(tokens, index, *rest)
    if (is_done := tokens[index].meta.get("checked")) is None:
        return item
    box = Markup('<input type="checkbox" disabled aria-label="{}"{}> ')
    return item + str(box.format(*((_("Done"), " checked") if is_done else (_("To do"), ""))))


@cache
def _parser() -> "MarkdownIt":
    from gateway.web.app.chinese_markdown import read_chinese_punctuation

    parser = new_parser().use(read_chinese_punctuation)
    parser.add_render_rule("image", lambda _self, tokens, at, *__: str(tokens[at].meta["html"]))
    parser.add_render_rule("list_item_open", _list_item)
    parser.add_render_rule("table_open", lambda *__: '<div class="wide" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *__: "</table></div>")
    return parser
