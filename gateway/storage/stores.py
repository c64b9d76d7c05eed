import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from center.errors import Unavailable
from gateway.config.settings import Settings
from gateway.errors import CannotStart
from gateway.storage.database import Database
from gateway.storage.files import FULL_FLUSH, private_file, using
from gateway.storage.postgresql import postgresql
from gateway.storage.schema import CENTER, OAUTH, Schema
from gateway.storage.sqlite import Sqlite


def center_file(data: Path) -> Path:
    return data / "store" / "memories.db"


@dataclass(frozen=True)
class StoreFile:
    schema: Schema
    path: Path
    place: str
    """The store's name in messages."""

    @classmethod
    def of(cls, settings: Settings, schema: Schema) -> "StoreFile":
        if schema is OAUTH:
            return cls(OAUTH, settings.database_path, f"DATABASE_PATH ({settings.database_path})")
        path = center_file(settings.memories_center_data or Path())
        return cls(CENTER, path, f"The store in MEMORIES_CENTER_DATA ({path})")

    @property
    def restore_folder(self) -> Path:
        """Where a restore unpacks it. The folder exists until every store is in its place."""
        return self.path.with_name(f"{self.path.name}.restoring")

    def refuse_half_restored(self) -> None:
        if self.restore_folder.exists():
            raise CannotStart(
                f"{self.place} is part of a restore that has not finished. "
                "Run `memories backup restore` again, with the same file. To give that restore "
                f"up, delete {self.restore_folder} and any store that it had put in place."
            )

    def is_absent(self) -> bool:
        with failing_as(f"{self.place} cannot be opened"):
            self.refuse_half_restored()
            return not self.path.is_file() or not self.path.stat().st_size

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Read a snapshot without changing the file. Our usual connections switch it to WAL."""
        path = self.path.resolve()
        # On closing, a writable connection folds a leftover WAL in; a read-only one leaves a new.
        uri = f"{path.as_uri()}?mode={'ro' if Path(f'{path}-wal').exists() else 'rw'}"
        engine = create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool
        )
        with ExitStack() as resources:
            with failing_as(f"{self.place} cannot be opened"):
                connection = resources.enter_context(engine.connect())
                connection.exec_driver_sql(FULL_FLUSH)
                connection.exec_driver_sql("BEGIN")
                self.schema.version(connection, self.place)
            yield connection

    @contextmanager
    def reading_current(self) -> Iterator[Connection]:
        """Read a snapshot in today's schema. An older store is copied, and the copy upgraded."""
        with self.reading() as store:
            if self.schema.version(store, self.place) == self.schema.revisions()[-1]:
                yield store
                return
            with ExitStack() as resources:
                with failing_as(f"{self.place} cannot be upgraded in TMPDIR"):
                    path = Path(resources.enter_context(TemporaryDirectory()), "store")
                    copy_store(store, path)
                    engine = create_engine(URL.create("sqlite", database=str(path)))
                    resources.callback(engine.dispose)
                    copy = resources.enter_context(engine.connect())
                    self.schema.upgrade(copy, self.place, None)
                yield copy


def copy_store(source: Connection, path: Path) -> None:
    with closing(sqlite3.connect(private_file(path))) as copy:
        cast(sqlite3.Connection, source.connection.driver_connection).backup(copy)


def place_of(settings: Settings, schema: Schema) -> str:
    """How a message names the store."""
    if settings.database_url:
        return f"The schema {schema.name} at DATABASE_URL"
    return StoreFile.of(settings, schema).place


def existing_files(settings: Settings) -> list[StoreFile]:
    """The SQLite stores that the settings name, OAuth's first. A Center alone has no such store."""
    if settings.memories_center_vault_password and not settings.memories_center_data:
        raise CannotStart(
            "MEMORIES_CENTER_DATA: must be set, since MEMORIES_CENTER_VAULT_PASSWORD is"
        )
    has_oauth = (
        "database_path" in settings.model_fields_set
        or settings.auth_secret
        or not settings.memories_center_data
        or settings.database_path.exists()
    )
    files = [StoreFile.of(settings, OAUTH)] if has_oauth else []
    files += [StoreFile.of(settings, CENTER)] if settings.memories_center_data else []
    for file in files:
        if file.is_absent():
            raise CannotStart(f"{file.place} does not exist. Run this with the server's settings.")
    return files


@contextmanager
def failing_as(failure: str) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, OSError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise CannotStart(f"{failure}: {str(cause) or type(cause).__name__}") from error


@asynccontextmanager
async def open_store(settings: Settings, schema: Schema) -> AsyncIterator[Database]:
    """The store, with its schema current."""
    file = None if settings.database_url else StoreFile.of(settings, schema)
    place = place_of(settings, schema)
    async with AsyncExitStack() as resources:
        with failing_as(f"{place} cannot be opened"):
            if file:
                # The administrative commands share the OAuth store with a running server.
                resources.enter_context(using(file.path, alone=schema is CENTER))
                file.refuse_half_restored()
                private_file(file.path)
                with file.reading():  # Refuses a store that is not ours to change.
                    file.path.chmod(0o600)
            store = Sqlite(file.path) if file else postgresql(settings.database_url, schema.name)
            resources.push_async_callback(store.close)
            async with store.write() as transaction:
                await transaction.run_sync(schema.upgrade, place, file.path if file else None)
        # Only the Center wraps its database's errors, which tells whose failure it is.
        own_failure = Unavailable if schema is CENTER else DBAPIError
        try:
            yield store
        except own_failure as error:
            cause = error.__cause__ if schema is CENTER else error
            if isinstance(cause, DBAPIError) and store.is_disk_failure(cause):
                raise CannotStart(f"{place} cannot be written: {cause.orig}") from error
            raise
