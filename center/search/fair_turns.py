"""Shares one worker between vaults, by the work that each has had."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass

from center.errors import Locked, NotFound

logger = logging.getLogger(__name__)

Steps = AsyncGenerator[int, None]
"""A vault's work. It pauses after each small step, and says what that cost."""


@dataclass
class _Share:
    spent: int
    steps: Steps | None = None
    is_woken: bool = True
    """There may be work that `steps` has not seen."""


class FairTurns:
    """The next step is always that of the vault which has had the least."""

    def __init__(
        self,
        work_of: Callable[[str], Steps],
        gather: Callable[[], Awaitable[None]],
        on_step: Callable[[], None],
    ) -> None:
        """`gather` is awaited before a lone vault begins, so that more of its work may come."""
        self._work_of, self._gather, self._on_step = work_of, gather, on_step
        self._shares: dict[str, _Share] = {}
        self._least_spent = 0
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    def __contains__(self, vault: str) -> bool:
        return vault in self._shares

    def wake(self, vault: str) -> None:
        if self._closed:
            return
        # A newcomer starts level with the others: being idle earns no credit.
        self._shares.setdefault(vault, _Share(self._least_spent)).is_woken = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())

    async def close(self) -> None:
        """Stop after the step that is under way."""
        self._closed = True
        if self._task:
            await self._task
        while self._shares:
            if steps := self._shares.popitem()[1].steps:
                await steps.aclose()
        self._on_step()

    async def _work(self) -> None:
        while self._shares and not self._closed:
            vault, share = min(self._shares.items(), key=lambda pair: pair[1].spent)
            self._least_spent = share.spent
            if share.steps is None:
                if len(self._shares) == 1:
                    await self._gather()
                share.steps, share.is_woken = self._work_of(vault), False
            try:
                share.spent += await anext(share.steps)
            except Exception as error:
                # After a failure, the next write or search wakes the vault again.
                if not isinstance(error, StopAsyncIteration | Locked | NotFound):
                    logger.exception("embedding failed")
                share.steps, share.spent = None, share.spent + 1
                if not share.is_woken:
                    del self._shares[vault]
            self._on_step()
            await asyncio.sleep(0)
