"""SQLite, with as few trips to another thread as can be: a trip costs more than most statements."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import aiosqlite
from sqlalchemy import Connection, CursorResult, Executable, create_engine
from sqlalchemy.exc import OperationalError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from gateway.storage.database import READER, WRITER, Database, Parameters

_BUSY_SECONDS = 15
_READ_ONLY = ("query_only = 1",)
_DURABLE = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = 1", "secure_delete = 1")
_STEPS_ON_THE_LOOP = 4000  # Of SQLite's virtual machine: a few dozen rows by key.


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        reader, writer = _engine(path, READER, _READ_ONLY), _engine(path, WRITER, _DURABLE)
        super().__init__(reader, writer, "BEGIN IMMEDIATE")
        self._path = path
        self._on_the_loop: Connection | None = None
        self._steps_left = 0

    async def execute(
        self, statement: Executable, parameters: Parameters = None
    ) -> CursorResult[*tuple[Any, ...]]:
        """A read is tried right here. One that proves long, or would wait, moves to a thread."""
        self._on_the_loop = self._on_the_loop or self._connect_here()
        self._steps_left = _STEPS_ON_THE_LOOP
        try:
            rows = self._on_the_loop.execute(statement, parameters).freeze()
        except OperationalError:
            return await super().execute(statement, parameters)
        return cast(CursorResult[*tuple[Any, ...]], rows())

    async def erase_leftovers(self) -> None:
        """secure_delete has cleared the pages, but the WAL still holds their earlier images."""
        async with self._turn, self._writer.connect() as connection:
            await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    async def close(self) -> None:
        if self._on_the_loop:
            self._on_the_loop.invalidate()
            self._on_the_loop = None
        await super().close()

    def _connect_here(self) -> Connection:
        def has_run_long() -> bool:
            self._steps_left -= _STEPS_ON_THE_LOOP // 4
            return self._steps_left <= 0

        connection = _connect(self._path, _READ_ONLY, busy_seconds=0)
        connection.set_progress_handler(has_run_long, _STEPS_ON_THE_LOOP // 4)
        options = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
        return create_engine("sqlite://", creator=lambda: connection, **options).connect()


def _connect(path: Path, pragmas: Iterable[str], busy_seconds: int) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=busy_seconds, check_same_thread=False)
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
        await self._run("execute", sql, parameters)

    async def executemany(self, sql: str, parameters: Any) -> None:
        await self._run("executemany", sql, parameters)

    async def fetchall(self) -> list[Any]:
        return self._rows

    async def close(self) -> None:
        self._rows = []

    async def _run(self, method: str, sql: str, parameters: Any) -> None:
        def run() -> None:
            cursor = getattr(self._connection._conn, method)(sql, parameters)
            self._rows = cursor.fetchall()
            self.description, self.rowcount = cursor.description, cursor.rowcount
            self.lastrowid = cursor.lastrowid

        await self._connection._execute(run)  # type: ignore[no-untyped-call]
