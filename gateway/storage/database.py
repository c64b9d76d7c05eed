"""One store's connections: any number of readers, and one writer at a time."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import CursorResult, Executable
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from gateway.errors import CannotStart

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
READER = {
    "isolation_level": "AUTOCOMMIT",
    "skip_autocommit_rollback": True,
    "pool_size": 4,
    "max_overflow": 0,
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
        async with self._reader.connect() as connection:
            return await connection.execute(statement, parameters)

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        async with self._turn, self._writer.begin() as transaction:
            await transaction.exec_driver_sql(self._begin)
            yield transaction

    async def erase_leftovers(self) -> None:
        """PostgreSQL reclaims dead rows itself, when it vacuums."""

    def is_disk_failure(self, error: BaseException | None) -> bool:
        cause = getattr(error, "orig", None)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        return str(code).startswith(_DISK_FAILURES)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


def postgresql(url: str, schema: str) -> Database:
    try:
        import asyncpg
    except ImportError:
        raise CannotStart("DATABASE_URL needs the package's `postgres` extra.") from None

    def engine(options: Mapping[str, object], **settings: str) -> AsyncEngine:
        # asyncpg reads the URL itself, so that libpq's options, such as sslmode, work.
        async def connect() -> object:
            server_settings = {"search_path": schema, **settings}
            try:
                return await asyncpg.connect(url, timeout=5, server_settings=server_settings)
            except (asyncpg.PostgresError, asyncpg.InterfaceError, ValueError) as error:
                raise ConnectionError(f"PostgreSQL refused: {type(error).__name__}") from error

        # Hosted servers close idle connections, and that must not fail the next call.
        return create_async_engine(
            "postgresql+asyncpg://", async_creator=connect, pool_pre_ping=True, **options
        )

    reader = engine(READER, default_transaction_read_only="on")
    begin = f"SELECT pg_advisory_xact_lock({zlib.crc32(schema.encode())})"
    return Database(reader, engine(WRITER), begin)
