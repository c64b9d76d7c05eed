import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from gateway.errors import CannotStart
from gateway.settings import Settings
from gateway.storage.database import Database
from gateway.storage.files import private_file, using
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
    """How a message names it."""

    @classmethod
    def of(cls, settings: Settings, schema: Schema) -> "StoreFile":
        if schema is OAUTH:
            return cls(OAUTH, settings.database_path, f"DATABASE_PATH ({settings.database_path})")
        path = center_file(settings.memories_center_data or Path())
        return cls(CENTER, path, f"The store in MEMORIES_CENTER_DATA ({path})")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One moment of it. Our usual connections switch a file to WAL; this changes nothing."""
        path = self.path.resolve()
        # On closing, a writable connection folds a leftover WAL in; a read-only one leaves a new.
        uri = f"{path.as_uri()}?mode={'ro' if Path(f'{path}-wal').exists() else 'rw'}"
        engine = create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool
        )
        with ExitStack() as resources:
            with failing_as(f"{self.place} cannot be opened"):
                connection = resources.enter_context(engine.connect())
                connection.exec_driver_sql("BEGIN")
                self.schema.version(connection, self.place)
            yield connection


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
        if not file.path.is_file() or not file.path.stat().st_size:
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
    place = file.place if file else f"The schema {schema.name} at DATABASE_URL"
    async with AsyncExitStack() as resources:
        with failing_as(f"{place} cannot be opened"):
            if file:
                # The administrative commands share the OAuth store with a running server.
                resources.enter_context(using(file.path, alone=schema is CENTER))
                private_file(file.path)
                with file.reading():  # Refuses a store that is not ours to change.
                    file.path.chmod(0o600)
            store = Sqlite(file.path) if file else postgresql(settings.database_url, schema.name)
            resources.push_async_callback(store.close)
            async with store.write() as transaction:
                await transaction.run_sync(schema.upgrade, place, file.path if file else None)
        yield store
