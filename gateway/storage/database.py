"""One store's connections: any number of readers, and one writer of all of it at a time."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import CursorResult, Executable
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

PATIENCE_SECONDS = 20.0
"""The longest wait for a connection, for the writer's turn, or for PostgreSQL to answer."""

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
READER = {
    "isolation_level": "AUTOCOMMIT",
    "skip_autocommit_rollback": True,
    "pool_size": 4,
    "max_overflow": 0,
    "pool_timeout": PATIENCE_SECONDS,
    "pool_use_lifo": True,
    "hide_parameters": True,
}
WRITER = {"pool_size": 1, "max_overflow": 0, "hide_parameters": True}

_DISK_FAILURES = (
    *(f"SQLITE_{name}" for name in ("FULL", "IOERR", "CORRUPT", "READONLY", "CANTOPEN", "NOTADB")),
    *("53100", "58", "XX"),  # PostgreSQL's disk_full, system errors and corruption.
)


class Database:
    def __init__(self, reader: AsyncEngine, writer: AsyncEngine, begin: str) -> None:
        self._reader = reader
        self._writer = writer
        self._begin = begin
        # Queueing here is fair and cheap; the database's own lock is for other processes.
        self._turn = asyncio.Lock()

    async def execute(
        self,
        statement: Executable,
        parameters: Parameters = None,
    ) -> CursorResult[*tuple[Any, ...]]:
        try:
            async with self._reader.connect() as connection:
                return await connection.execute(statement, parameters)
        except PoolTimeout as error:
            raise TimeoutError("Every connection to the database is busy.") from error

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        async with self._in_turn(), self._writer.begin() as transaction:
            await transaction.exec_driver_sql(self._begin)
            yield transaction

    async def erase_leftovers(self) -> None:
        """Erase what deleted rows left on disk. PostgreSQL does so itself, when it vacuums."""

    def is_disk_failure(self, error: BaseException | None) -> bool:
        cause = getattr(error, "orig", None)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        return str(code).startswith(_DISK_FAILURES)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()

    @asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self._turn.acquire()
        try:
            yield
        finally:
            self._turn.release()
