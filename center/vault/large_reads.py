"""Bounds how much of large revisions is open at once, for readers that keep only a part.

A revision is one ciphertext, and opening it takes about four times its size for a moment.
"""

import asyncio
from functools import lru_cache

_MODEST_BYTES, _MODEST_AT_ONCE = 1024 * 1024, 4


def turn_to_open(length: int) -> asyncio.Semaphore:
    """Hold this while the whole text is in memory. Modest ones do not queue behind huge ones."""
    return _turns(asyncio.get_running_loop(), length <= _MODEST_BYTES)


@lru_cache(16)
def _turns(_loop: asyncio.AbstractEventLoop, is_modest: bool) -> asyncio.Semaphore:
    return asyncio.Semaphore(_MODEST_AT_ONCE if is_modest else 1)
