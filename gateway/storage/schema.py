"""Brings a store's schema up to date, and refuses a store that is not ours to change."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from sqlalchemy import Connection, MetaData, column, inspect, select, table
from sqlalchemy.schema import CreateSchema

from gateway.errors import CannotStart
from gateway.storage.files import FULL_FLUSH, private_file
from gateway.storage.misplaced import bring_home


@dataclass(frozen=True)
class Schema:
    name: str
    package: str
    """The package with `tables` and `migrations/versions/`, whose files are named by revision."""

    @property
    def metadata(self) -> MetaData:
        tables: MetaData = import_module(f"{self.package}.tables").metadata
        return tables

    @property
    def version_table(self) -> str:
        return f"{self.name}_version"

    @property
    def folder(self) -> Path:
        return Path(str(files(self.package))) / "migrations" / "versions"

    def revisions(self) -> list[str]:
        # Read off the names, so that a start with nothing to migrate never loads Alembic.
        return sorted(path.name.partition("_")[0] for path in self.folder.glob("[0-9]*.py"))

    def version(self, connection: Connection, place: str) -> str | None:
        """The store's revision, or None if it is empty."""
        tables = inspect(connection).get_table_names()
        if not tables:
            return None
        if self.version_table not in tables:
            raise CannotStart(
                f"{place} holds another program's data, and was left untouched. "
                "Choose a new place for this store."
            )
        version = connection.scalar(select(table(self.version_table, column("version_num"))))
        if version not in self.revisions():
            raise CannotStart(
                f"{place} was written by a newer Memories, and was left untouched. "
                "Upgrade the program, or restore a backup."
            )
        return str(version)

    def upgrade(self, connection: Connection, place: str, sqlite_file: Path | None) -> None:
        """Run the migrations that are due. Call it as the writer, so that other processes wait."""
        if connection.dialect.name == "postgresql":
            _require_utf8(connection)
            connection.execute(CreateSchema(self.name, if_not_exists=True))
            bring_home(connection, self.name, self.version_table)
        version = self.version(connection, place)
        if version == self.revisions()[-1]:
            return
        if version and sqlite_file:
            _copy_aside(sqlite_file, version)

        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "version_table": self.version_table})
        config.set_main_option("script_location", "gateway.storage:migrations")
        config.set_main_option("path_separator", "newline")
        config.set_main_option("version_locations", str(self.folder).replace("%", "%%"))
        command.upgrade(config, "head")


OAUTH = Schema("memories_oauth", "oauth")
CENTER = Schema("memories_center", "center.store")


def _require_utf8(connection: Connection) -> None:
    """Refuse a database in another encoding, which would fail at the first name it cannot hold."""
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise CannotStart(
            f"The database at DATABASE_URL is encoded as {encoding}. "
            "Create one with ENCODING 'UTF8' TEMPLATE template0."
        )


def _copy_aside(path: Path, version: str) -> None:
    copy = private_file(path.with_name(f"{path.name}.{version}.bak"))
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        target.execute(FULL_FLUSH)
        source.backup(target)
