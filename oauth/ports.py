"""What the authorization server needs from the program that hosts it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import CursorResult, Executable
from sqlalchemy.ext.asyncio import AsyncConnection

Clock = Callable[[], float]


class Database(Protocol):
    async def execute(self, statement: Executable) -> CursorResult[*tuple[Any, ...]]:
        """Run one read."""

    def write(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """Open a transaction. Writers take turns, across processes."""


class Hasher(Protocol):
    async def hash(self, password: str) -> str: ...

    async def verify(self, stored: str | None, password: str) -> bool:
        """Check a password, in the same time whether or not there is a stored hash."""


class RateLimit(Protocol):
    def hit(self, key: str = "") -> int:
        """Count one use. Return 0 if it is allowed, or else the seconds to wait."""


class Fetcher(Protocol):
    async def get(self, url: str, max_bytes: int) -> tuple[bytes, Mapping[str, str]]:
        """Return the body and headers of a 200, or raise ConnectionError with a safe message."""


@dataclass(frozen=True)
class Person:
    subject: str
    name: str


@dataclass(frozen=True)
class Target:
    """What a connection reaches. Its id means nothing to this package."""

    id: str
    name: str


class Directory(Protocol):
    """Who may sign in."""

    async def person(self, session: str) -> Person | None: ...


class Targets(Protocol):
    """What a person may connect an assistant to."""

    async def resolve(self, person: Person, choice: str) -> Target:
        """Return the target for a choice, or raise BadChoice if it is not theirs to make."""

    async def grantable(self, person: Person, asked: Sequence[str]) -> Sequence[str]:
        """Those of the scopes that the person holds, and so can give."""

    async def stands(self, subject: str) -> bool:
        """Whether someone who once consented still has the access that they gave from."""
