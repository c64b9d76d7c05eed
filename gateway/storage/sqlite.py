"""SQLite, with as few trips to another thread as can be: a trip costs more than most statements."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import aiosqlite
from sqlalchemy import Connection, CursorResult, Executable, create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from gateway.patches.precompiled import precompiled
from gateway.storage.database import READER, WRITER, Database, Parameters
from gateway.storage.files import FULL_FLUSH

_BUSY_SECONDS = 15
_CHECKPOINT_TRIES, _CHECKPOINT_BUSY_MS, _CHECKPOINT_PAUSE_SECONDS = 10, 20, 0.08
_READ_ONLY = ("query_only = 1",)
_CACHED = (*_READ_ONLY, "cache_size = -16384")  # KiB. Only for the connection that does most reads.
_DURABLE = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = 1", "secure_delete = 1")
_STEPS_ON_THE_LOOP = 4000  # Of SQLite's virtual machine: a few dozen rows by key.
_BYTES_ON_THE_LOOP = 16 * 1024


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        reader, writer = _engine(path, READER, _READ_ONLY), _engine(path, WRITER, _DURABLE)
        super().__init__(reader, writer, "BEGIN IMMEDIATE")
        self._path = path
        self._on_the_loop: tuple[sqlite3.Connection, Connection] | None = None

    async def execute(
        self, statement: Executable, parameters: Parameters = None
    ) -> CursorResult[*tuple[Any, ...]]:
        """A read is tried right here. One that is long, would wait or fails moves to a thread."""
        driver, connection = self._on_the_loop = self._on_the_loop or self._connect_here()
        try:
            with _interrupted_if_long(driver):
                rows: object
                if "is_constant" in statement.get_execution_options():
                    rows = precompiled(statement).run(driver, cast(dict[str, Any], parameters))
                else:
                    rows = connection.execute(statement, parameters).freeze()()
        except (DBAPIError, sqlite3.Error):
            return await super().execute(statement, parameters)
        return cast(CursorResult[*tuple[Any, ...]], rows)

    async def erase_leftovers(self) -> None:
        """secure_delete has cleared the pages, but the WAL still holds their earlier images.

        A reader keeps them there. Writers get their turns while this waits for one to finish.
        """
        for _ in range(_CHECKPOINT_TRIES):
            async with self._in_turn():
                try:
                    if await asyncio.to_thread(_empty_the_log, self._path):
                        return
                except sqlite3.Error as error:
                    raise OSError("The store's log cannot be emptied.") from error
            await asyncio.sleep(_CHECKPOINT_PAUSE_SECONDS)
        raise TimeoutError("Another connection is reading the store.")

    async def close(self) -> None:
        if self._on_the_loop:
            self._on_the_loop[1].invalidate()
            self._on_the_loop = None
        await super().close()

    def _connect_here(self) -> tuple[sqlite3.Connection, Connection]:
        driver = _connect(self._path, _CACHED, busy_seconds=0)
        options = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
        return driver, create_engine("sqlite://", creator=lambda: driver, **options).connect()


@contextmanager
def _interrupted_if_long(connection: sqlite3.Connection) -> Iterator[None]:
    """For reads only: interrupting a write would roll its whole transaction back."""
    # SQLite counts a statement's steps over all its runs, so one tick proves nothing.
    ticks = iter((False, False, False, True))
    connection.set_progress_handler(lambda: next(ticks, True), _STEPS_ON_THE_LOOP // 4)
    try:
        yield
    finally:
        connection.set_progress_handler(None, 0)


def _empty_the_log(path: Path) -> bool:
    """On a connection of its own, since the writer's would wait long for a reader."""
    pragmas = (*_DURABLE, f"busy_timeout = {_CHECKPOINT_BUSY_MS}")
    with closing(_connect(path, pragmas, _BUSY_SECONDS)) as connection:
        is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def _connect(path: Path, pragmas: Iterable[str], busy_seconds: int) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=busy_seconds, check_same_thread=False)
    connection.execute(FULL_FLUSH)
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _engine(path: Path, options: Mapping[str, object], pragmas: Sequence[str]) -> AsyncEngine:
    async def connect() -> aiosqlite.Connection:
        connection = _OneTripConnection(partial(_connect, path, pragmas, _BUSY_SECONDS), 64)
        connection._thread.daemon = True
        return await connection

    # The URL only tells SQLAlchemy to pool as for a file.
    return create_async_engine("sqlite+aiosqlite:///file", async_creator=connect, **options)


class _OneTripConnection(aiosqlite.Connection):
    def cursor(self) -> Any:
        return _OneTripCursor(self)


class _OneTripCursor:
    """aiosqlite's own makes four trips for a statement: to open, execute, fetch and close."""

    description: Any = None
    rowcount = -1
    lastrowid: int | None = None

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection
        self._rows: list[Any] = []

    async def __aenter__(self) -> Self:
        return self

    async def execute(self, sql: str, parameters: Any = ()) -> None:
        """Inside a transaction nothing waits for a lock, and only its commit for the disk."""
        driver = self._connection._conn
        if driver.in_transaction and _inserts_one_small_row(sql, parameters):
            return self._run(driver.execute, sql, parameters)
        if driver.in_transaction and sql.startswith("SELECT"):
            with suppress(sqlite3.OperationalError), _interrupted_if_long(driver):
                return self._run(driver.execute, sql, parameters)
        return await self._run_on_its_thread(driver.execute, sql, parameters)

    async def executemany(self, sql: str, parameters: Any) -> None:
        await self._run_on_its_thread(self._connection._conn.executemany, sql, parameters)

    async def fetchall(self) -> list[Any]:
        return self._rows

    async def close(self) -> None:
        self._rows = []

    async def _run_on_its_thread(self, *call: object) -> None:
        await self._connection._execute(self._run, *call)  # type: ignore[no-untyped-call]

    def _run(self, method: Callable[..., sqlite3.Cursor], sql: str, parameters: Any) -> None:
        cursor = method(sql, parameters)
        self._rows = cursor.fetchall()
        self.description, self.rowcount = cursor.description, cursor.rowcount
        self.lastrowid = cursor.lastrowid


def _inserts_one_small_row(sql: str, parameters: Iterable[object]) -> bool:
    size = sum(len(value) for value in parameters if isinstance(value, Sized))
    return sql.startswith("INSERT") and "SELECT" not in sql and size <= _BYTES_ON_THE_LOOP
