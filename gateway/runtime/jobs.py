"""Work that a server repeats in the background."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 60


@dataclass(frozen=True)
class Job:
    name: str
    seconds: float
    work: Callable[[], Awaitable[None]]

    async def repeat(self) -> None:
        """An outage is logged once, however often the job runs into it."""
        failing = False
        while True:
            await asyncio.sleep(self.seconds)
            try:
                await self.work()
                failing = False
            except Exception:
                if not failing:
                    logger.exception("%s failed", self.name)
                failing = True
