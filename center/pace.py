"""Lets other requests through while long work runs on the event loop."""

import asyncio
import time

_WORK_SECONDS, _REST_SECONDS = 0.004, 0.001


class Pace:
    """It rests for real. After `sleep(0)`, each of a request's many turns would wait for a spell
    of the work, and a save of 10 ms would take a second.
    """

    def __init__(self) -> None:
        self._rested_at = time.perf_counter()

    async def rest_if_due(self) -> None:
        if time.perf_counter() - self._rested_at >= _WORK_SECONDS:
            await asyncio.sleep(_REST_SECONDS)
            self._rested_at = time.perf_counter()
