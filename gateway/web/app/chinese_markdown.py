"""Reads Markdown that has no spaces around its punctuation, as Chinese is written."""

import re
from typing import Any

from linkify_it import LinkifyIt  # type: ignore[import-untyped]
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

_PUNCTUATION = "，。、；：！？（）【】「」『』《》〈〉“”"
_MARK = re.compile(f"[{_PUNCTUATION}]")
_ADDRESS_END = re.compile(rf"[\s{_PUNCTUATION}]|\Z")


def read_chinese_punctuation(parser: MarkdownIt) -> None:
    """Let it end a bare address, and stand just inside the stars of a bold label."""
    parser.linkify = _Addresses(options={"fuzzy_link": False})
    parser.inline.ruler.at("emphasis", _emphasis)


class _Addresses(LinkifyIt):  # type: ignore[misc]
    def match(self, text: str) -> Any:
        return super().match(_MARK.sub(" ", text))

    def match_at_start(self, text: str) -> Any:
        return super().match_at_start(_ADDRESS_END.split(text, maxsplit=1)[0])


def _emphasis(state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    if state.src[start] == "*":
        for delimiter in state.delimiters[known:]:
            delimiter.close |= start > 0 and state.src[start - 1] in _PUNCTUATION
            delimiter.open |= state.pos < state.posMax and state.src[state.pos] in _PUNCTUATION
    return True
