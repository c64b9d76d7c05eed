"""Lets other requests through while long work runs on the event loop."""

import asyncio
import time

_WORK_SECONDS, _REST_SECONDS, _MOST_RESTS = 0.004, 0.001, 12
_IDLE_SECONDS = 0.0003  # Of processor. Waking from a rest takes less than this.


class Pace:
    """It rests for real, and for longer while others use the loop. After `sleep(0)`, each of a
    request's many turns would wait for a spell of the work, and a save of 10 ms take a second.
    """

    def __init__(self) -> None:
        self._rested_at = time.perf_counter()

    async def rest_if_due(self) -> None:
        if time.perf_counter() - self._rested_at < _WORK_SECONDS:
            return
        for _ in range(_MOST_RESTS):
            used = time.thread_time()
            await asyncio.sleep(_REST_SECONDS)
            if time.thread_time() - used < _IDLE_SECONDS:
                break
        self._rested_at = time.perf_counter()
