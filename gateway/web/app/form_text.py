"""Stored text as a form shows it, and so as it comes back if nobody touches it."""

import re
from collections.abc import Iterable

from gateway.web.app.context import Context


def in_input(text: str) -> str:
    return re.sub(r"[\r\n]", "", text)


def in_text_area(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


async def sent_values(ctx: Context, names: Iterable[str]) -> dict[str, str]:
    """Read those of these fields that the form had. It may be older than some of them."""
    return {name: await ctx.field(name) for name in names if await ctx.fields(name)}
