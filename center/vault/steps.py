"""What an operation tells the dispatcher so that it can be committed in steps."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeVar

import msgspec

State = TypeVar("State")


class Steps:
    """As it is here, the operation is one transaction. `Turns` runs one that is `in_steps`."""

    def __init__(self) -> None:
        self._progress: tuple[int, int] | None = None
        self._state = b"null"

    async def pause(self) -> None:
        """Allow a commit here. What was read before may have changed when this returns.

        It raises if the caller has lost access meanwhile, so call it outside any `try`.
        """

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[None]:
        """Pause for a long read, which then keeps no writer waiting."""
        yield

    def reached(self, done: int, total: int) -> None:
        """Say how far it is. From now on, each commit records it as unfinished."""
        self._progress = done, total

    def keep(self, state: object) -> None:
        """Record, with each commit, what a repeat of the request needs in order to carry on."""
        self._state = msgspec.json.encode(state)

    def kept(self, shape: type[State]) -> State | None:
        """Give what was last kept, by this run or by the interrupted one that it repeats."""
        return None if self._state == b"null" else msgspec.json.decode(self._state, type=shape)
