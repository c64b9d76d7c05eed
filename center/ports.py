"""What the Center needs from the program that hosts it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar, runtime_checkable

from sqlalchemy import CursorResult, Executable
from sqlalchemy.ext.asyncio import AsyncConnection

Query = TypeVar("Query", bound=Executable)
Clock = Callable[[], float]
ConnectionCheck = Callable[[str, str], Awaitable[bool]]
"""Whether that subject's OAuth connection, named by its id, is still live."""


def constant(query: Query) -> Query:
    """Marks a read that runs often, so that a database may compile it once. Build none on it."""
    return query.execution_options(is_constant=True)


def chain_end(query: Query) -> Query:
    """Marks the read of the audit chain's last entry, which the writers of all vaults append to.

    A `VaultWriters` database runs it once every other transaction that has run it is over.
    """
    return query.execution_options(is_chain_end=True)


def large(query: Query) -> Query:
    """Marks a read that may give megabytes, so that it is never run on the event loop."""
    return query.execution_options(is_large=True)


class Sql(Protocol):
    """A transaction, or the database itself for reads outside one."""

    async def execute(
        self,
        statement: Executable,
        parameters: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    ) -> CursorResult[*tuple[Any, ...]]: ...


class Database(Sql, Protocol):
    def write(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """Open a transaction. Writers take turns, across processes."""

    async def erase_leftovers(self) -> None:
        """Rid the database's files of what has been overwritten or deleted.

        Raises an OSError if it cannot do so soon.
        """

    def is_disk_failure(self, error: BaseException | None) -> bool:
        """A full disk or an I/O error, as against a lost connection or a refused statement."""


@runtime_checkable
class VaultWriters(Protocol):
    """What a `Database` adds if the writers of different vaults can work at the same time."""

    def write_vault(self, vault_id: str) -> AbstractAsyncContextManager[AsyncConnection]:
        """Open a transaction that takes turns only with that vault's writers, and with `write`."""


class Hasher(Protocol):
    memory_kib: int
    passes: int

    async def derive_key(self, password: str, salt: bytes, memory_kib: int, passes: int) -> bytes:
        """Argon2id."""


class PasswordHasher(Protocol):
    async def hash(self, password: str) -> str: ...

    async def verify(self, stored: str | None, password: str) -> bool:
        """Take the same time whether or not there is a stored hash."""


class Poster(Protocol):
    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        """Return the status, in bounded time, or raise a ConnectionError that names no URL."""
