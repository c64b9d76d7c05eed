"""A store in a SQLite file. Short reads run on the event loop: a thread costs more than they do."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, Connection, CursorResult, Executable, create_engine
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


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        reader, writer = _engine(path, READER, _READ_ONLY), _engine(path, WRITER, _DURABLE)
        super().__init__(reader, writer, "BEGIN IMMEDIATE")
        self._path = path
        self._on_the_loop: tuple[sqlite3.Connection, Connection] | None = None

    async def execute(
        self, statement: Executable, parameters: Parameters = None
    ) -> CursorResult[*tuple[Any, ...]]:
        """Run a read on the event loop, or on a thread if it is long, would wait or fails."""
        if "is_large" in statement.get_execution_options():
            return await super().execute(statement, parameters)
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
        """Empty the write-ahead log, which still holds the old images of deleted rows.

        An open reader prevents that. Writers get their turns while this waits for one to finish.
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
    """Interrupt a statement that runs long. Not for writes, whose transaction would roll back."""
    # SQLite counts a statement's steps over all its runs, so one tick proves nothing.
    ticks = iter((False, False, False, True))
    connection.set_progress_handler(lambda: next(ticks, True), _STEPS_ON_THE_LOOP // 4)
    try:
        yield
    finally:
        connection.set_progress_handler(None, 0)


def _empty_the_log(path: Path) -> bool:
    """Try a checkpoint, on a new connection: the writer's would wait long for a reader."""
    pragmas = (*_DURABLE, f"busy_timeout = {_CHECKPOINT_BUSY_MS}")
    with closing(_connect(path, pragmas, _BUSY_SECONDS)) as connection:
        is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def _connect(path: Path, pragmas: Iterable[str], busy_seconds: int) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=busy_seconds, check_same_thread=False)
    _configure(connection, pragmas)
    return connection


def _configure(connection: sqlite3.Connection, pragmas: Iterable[str]) -> None:
    connection.execute(FULL_FLUSH)
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")


def _engine(path: Path, options: Mapping[str, object], pragmas: Sequence[str]) -> AsyncEngine:
    class Configured(sqlite3.Connection):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            _configure(self, pragmas)

    # Resolved here, since SQLAlchemy would fold `link/..` without following the link.
    url = URL.create("sqlite+aiosqlite", database=str(path.resolve()))
    driver_options = {"factory": Configured, "timeout": _BUSY_SECONDS}
    return create_async_engine(url, connect_args=driver_options, **options)
