"""Reads what a person typed into a search box and a tag filter."""

import re
from dataclasses import dataclass

from center.vault.listing import List
from gateway.web.app.context import Context, checked
from gateway.web.app.typed_tags import split_tags

_HASHTAG = re.compile(r"(?<!\S)[#＃]\S+")
_MOST_HASHTAGS = 8


@dataclass(frozen=True)
class Sought:
    words: str
    tags: list[str]


async def sought(ctx: Context, *, deleted: bool = False) -> Sought:
    """Read `q` and `tag`. A `#word` in `q` is a tag if anything has it, and otherwise a word."""

    async def in_use(typed: str) -> list[str] | None:
        # A stored tag may itself hold a comma or a #, so it is tried as it was typed too.
        for tags in ([typed], split_tags(typed)):
            wanted = checked(List, {"tags": tags, "limit": 1, "deleted": deleted})
            if tags and (await ctx.run(wanted)).assets:
                return tags
        return None

    words, typed = ctx.query("q"), ctx.query("tag").strip()
    tags = (await in_use(typed) or [typed]) if typed else []
    for hashtag in reversed([*_HASHTAG.finditer(words)][:_MOST_HASHTAGS]):
        if found := await in_use(hashtag[0]):
            words, tags = words[: hashtag.start()] + words[hashtag.end() :], tags + found
    return Sought(words.strip(), tags)
