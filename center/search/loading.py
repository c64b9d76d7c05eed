"""Fills a new index from its parts on two cores: one reads while the other takes in."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import TypeVar

import numpy as np

from center.search.keyword_part import KeywordPart
from center.search.keywords import KeywordIndex
from center.search.neighbours import Slots
from center.search.runs import Run

_MOST_LOTS, _LEAST_LOT = 4, 2**16  # The least is of changes.
Item = TypeVar("Item")


async def load_keywords(
    index: KeywordIndex, parts: AsyncGenerator[KeywordPart, None], end: int
) -> KeywordPart | None:
    """Take in the parts up to that sequence, and give the last.

    Parts take twice the memory of the run that they become, so they are joined a lot at a time.
    """
    last = None

    async def lots() -> AsyncGenerator[tuple[list[Run], Slots], None]:
        nonlocal last
        runs, after = list[Run](), 0
        async for last in parts:
            runs.append(index.add_notes(last))
            if last.until == end or last.until - after >= max(end / _MOST_LOTS, _LEAST_LOT):
                yield runs, np.arange(runs[0].first_slot, len(index.assets))
                runs, after = [], last.until

    async with aclosing(parts):
        await each_on_a_thread(lots(), lambda lot: index.postings.extend(*lot))
    return last


async def each_on_a_thread(items: AsyncGenerator[Item, None], work: Callable[[Item], None]) -> None:
    """Work on the items in order, each while the next is being read."""
    working = None
    try:
        async for item in items:
            if working:
                await working
            working = asyncio.create_task(asyncio.to_thread(work, item))
    finally:
        await items.aclose()
        if working:  # Also after a failure, so that nothing decrypted outlives a lock.
            await working
