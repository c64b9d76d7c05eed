"""One store's connections: any number of readers, and one writer at a time."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import CursorResult, Executable
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from gateway.errors import CannotStart

PATIENCE_SECONDS = 20.0
"""The longest wait for a connection, for the writer's turn, or for PostgreSQL to answer."""
STALLED_SECONDS = 10.0
"""How long a replica may hold PostgreSQL's write lock without a word, while another waits."""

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
        """PostgreSQL reclaims dead rows itself, when it vacuums."""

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


def postgresql(url: str, schema: str) -> Database:
    try:
        import asyncpg
    except ImportError:
        raise CannotStart("DATABASE_URL needs the package's `postgres` extra.") from None

    def engine(options: Mapping[str, object], **settings: str) -> AsyncEngine:
        # asyncpg reads the URL itself, so that libpq's options, such as sslmode, work.
        async def connect() -> object:
            server_settings = {"search_path": schema, "application_name": "memories", **settings}
            try:
                return await asyncpg.connect(
                    url,
                    timeout=5,
                    command_timeout=PATIENCE_SECONDS,
                    server_settings=server_settings,
                )
            except TimeoutError as error:
                raise ConnectionError("PostgreSQL did not answer") from error
            except (asyncpg.PostgresError, asyncpg.InterfaceError, ValueError) as error:
                raise ConnectionError(f"PostgreSQL refused: {type(error).__name__}") from error

        # Hosted servers close idle connections, and that must not fail the next call.
        return create_async_engine(
            "postgresql+asyncpg://", async_creator=connect, pool_pre_ping=True, **options
        )

    reader = engine(READER, default_transaction_read_only="on")
    # Under a stricter default, a writer would see the store as it was before it got the lock.
    writer = engine(WRITER, default_transaction_isolation="read committed")
    return Database(reader, writer, take_write_lock(schema))


def take_write_lock(schema: str) -> str:
    """The statement that waits for the lock, and ends the session of a holder that has stalled.

    idle_in_transaction_session_timeout would miss a replica that froze between preparing a
    statement and running it, or while it read a reply: PostgreSQL counts those as active.
    """
    key = zlib.crc32(schema.encode())
    return f"""DO $$ BEGIN
        SET LOCAL lock_timeout = {int(STALLED_SECONDS * 100)};
        LOOP BEGIN
            PERFORM pg_advisory_xact_lock({key});
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (0, {key}, 1) AND granted
                AND datname = current_database() AND wait_event_type = 'Client'
                AND state_change < clock_timestamp() - interval '{STALLED_SECONDS} seconds';
        END; END LOOP;
        SET LOCAL lock_timeout TO DEFAULT;
        IF current_setting('synchronous_commit') = 'off' THEN
            SET LOCAL synchronous_commit = on; -- Nothing is acknowledged before it is durable.
        END IF;
    END $$"""
