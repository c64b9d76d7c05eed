"""Stored text as HTML, without raw HTML and without any image."""

import asyncio
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_RENDERED = 32 * 1024
"""Characters. The parser is pure Python, and shares the interpreter with every request."""
_MAX_HTML = 1024 * 1024
_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)


async def rendered(text: str) -> Markup | None:
    """None for text that is better shown as it is."""
    if len(text) > MAX_RENDERED:
        return None
    return await asyncio.to_thread(_render, text)


def _render(text: str) -> Markup | None:
    parser = _parser()
    blocks = parser.parse(text)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    # One long link definition can be referred to thousands of times.
    if sum(len(str(value)) for token in tokens for value in token.attrs.values()) > _MAX_HTML:
        return None
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which the content policy refuses.
        if token.type == "link_open":
            token.attrs["rel"] = "noopener noreferrer nofollow"
        elif token.type.startswith("heading_"):  # The page has its own h1.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    return Markup(parser.renderer.render(blocks, parser.options, {}))  # noqa: S704


def _image_as_link(_: object, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    """Loading it would tell its host that the memory was read, and whatever the URL spells."""
    image = tokens[index]
    source, label = escape(image.attrs["src"]), escape(image.content or "untitled")
    return f'<a href="{source}" rel="noopener noreferrer nofollow">Image: {label}</a>'


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            return bool(_FOLLOWABLE.match(url))

    parser = Parser("js-default", {"breaks": True, "html": False, "maxNesting": 20})
    parser.add_render_rule("image", _image_as_link)
    return parser
