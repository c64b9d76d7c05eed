"""One store's connections: any number of readers, and one writer at a time."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, CursorResult, Executable, event
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from gateway.errors import CannotStart

_READER = {
    "isolation_level": "AUTOCOMMIT",
    "skip_autocommit_rollback": True,
    "pool_size": 4,
    "max_overflow": 0,
    "pool_use_lifo": True,
    "hide_parameters": True,
}
_WRITER = {"pool_size": 1, "max_overflow": 0, "hide_parameters": True}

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
        parameters: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    ) -> CursorResult[*tuple[Any, ...]]:
        async with self._reader.connect() as connection:
            return await connection.execute(statement, parameters)

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        async with self._turn, self._writer.begin() as transaction:
            await transaction.exec_driver_sql(self._begin)
            yield transaction

    async def erase_leftovers(self) -> None:
        """secure_delete has cleared the pages, but the WAL still holds their earlier images."""
        if self._writer.dialect.name == "sqlite":
            async with self._turn, self._writer.connect() as connection:
                await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def is_disk_failure(self, error: BaseException | None) -> bool:
        cause = getattr(error, "orig", None)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        return str(code).startswith(_DISK_FAILURES)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


def sqlite(path: Path) -> Database:
    def engine(options: Mapping[str, object], *pragmas: str) -> AsyncEngine:
        url = URL.create("sqlite+aiosqlite", database=str(path))
        engine = create_async_engine(url, connect_args={"timeout": 15}, **options)

        @event.listens_for(engine.sync_engine, "connect")
        def configure(connection: Any, _: object) -> None:
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")

        return engine

    durable = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = 1", "secure_delete = 1")
    return Database(engine(_READER, "query_only = 1"), engine(_WRITER, *durable), "BEGIN IMMEDIATE")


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

    reader = engine(_READER, default_transaction_read_only="on")
    begin = f"SELECT pg_advisory_xact_lock({zlib.crc32(schema.encode())})"
    return Database(reader, engine(_WRITER), begin)
