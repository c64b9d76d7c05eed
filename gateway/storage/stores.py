import sqlite3
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateSchema

from gateway.errors import CannotStart
from gateway.settings import Settings
from gateway.storage import database
from gateway.storage.database import Database
from gateway.storage.files import only_process, private_file
from gateway.storage.schema import CENTER, OAUTH, Schema
from gateway.storage.sqlite import Sqlite


def center_file(data: Path) -> Path:
    return data / "store" / "memories.db"


@asynccontextmanager
async def open_store(settings: Settings, schema: Schema) -> AsyncIterator[Database]:
    """The store, with its schema current."""
    if settings.database_url:
        path, place = None, f"The schema {schema.name} at DATABASE_URL"
    elif schema is OAUTH:
        path, place = settings.database_path, f"DATABASE_PATH ({settings.database_path})"
    else:
        path = center_file(settings.memories_center_data or Path())
        place = f"The store in MEMORIES_CENTER_DATA ({path})"
    async with AsyncExitStack() as resources:
        try:
            if path is None:
                store = database.postgresql(settings.database_url, schema.name)
            else:
                if schema is CENTER:
                    resources.enter_context(only_process(path.with_suffix(".lock")))
                _check_before_touching(private_file(path), schema, place)
                store = Sqlite(path)
            resources.push_async_callback(store.close)
            async with store.write() as transaction:
                if path is None:
                    await transaction.execute(CreateSchema(schema.name, if_not_exists=True))
                await transaction.run_sync(schema.upgrade, place, path)
        except (DBAPIError, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise CannotStart(f"{place} cannot be opened: {cause}") from error
        yield store


def _check_before_touching(path: Path, schema: Schema, place: str) -> None:
    """Our own connections switch a file to WAL, which another program's must be spared."""
    # On closing, a writable connection folds a leftover WAL in; a read-only one leaves a new WAL.
    mode = "ro" if Path(f"{path.resolve()}-wal").exists() else "rw"
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool
    )
    with engine.connect() as connection:
        schema.version(connection, place)
    path.chmod(0o600)
