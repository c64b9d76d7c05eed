"""Moves the SQLite stores into PostgreSQL, in one transaction. It decrypts nothing."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, Table, insert, literal, select

from gateway.errors import CannotStart
from gateway.storage.files import using
from gateway.storage.postgresql import postgresql, take_write_lock
from gateway.storage.stores import StoreFile, failing_as

_BATCH_ROWS, _BATCH_BYTES = 1000, 8 * 2**20
_FETCHED_ROWS = 16  # A row can hold a whole file.

Rows = Sequence[Row[*tuple[Any, ...]]]
Progress = Callable[[str, int], None]
"""A callback that gets each table and its number of rows, once it is copied and compared."""


async def move_to_postgresql(files: Sequence[StoreFile], url: str, report: Progress) -> None:
    with ExitStack() as resources:
        for file in files:
            resources.enter_context(using(file.path, alone=True))
        sources = {file: resources.enter_context(file.reading_current()) for file in files}
        database = postgresql(url, files[0].schema.name)
        try:
            with failing_as("The move to DATABASE_URL failed"):
                async with database.write() as transaction:
                    for file in files:
                        await transaction.run_sync(_prepare, file)
                    for file, source in sources.items():
                        await transaction.run_sync(_copy_store, source, file, report)
        finally:
            await database.close()


def _prepare(target: Connection, file: StoreFile) -> None:
    schema, place = file.schema, f"The schema {file.schema.name} at DATABASE_URL"
    target.exec_driver_sql(take_write_lock(schema.name))
    target.exec_driver_sql(f"SET LOCAL search_path = {schema.name}")
    schema.upgrade(target, place, None)
    for table in schema.metadata.sorted_tables:
        if target.scalar(select(literal(1)).select_from(table).limit(1)):
            raise CannotStart(f"{place} is not empty, and was left untouched. Use a new database.")


def _copy_store(target: Connection, source: Connection, file: StoreFile, report: Progress) -> None:
    target.exec_driver_sql(f"SET LOCAL search_path = {file.schema.name}")
    for table in file.schema.metadata.sorted_tables:
        name = f"{file.schema.name}.{table.name}"
        with failing_as(f"Nothing was moved, since {name} could not be copied"):
            for batch in _batches(source, table):
                target.execute(insert(table), [row._asdict() for row in batch])
            count, digest = _summary(source, table)
            if _summary(target, table) != (count, digest):
                raise CannotStart(f"Nothing was moved, since {name} differed once it was copied.")
        report(name, count)


def _rows(store: Connection, table: Table) -> Iterator[Row[*tuple[Any, ...]]]:
    with store.execute(select(table).execution_options(yield_per=_FETCHED_ROWS)) as rows:
        yield from rows


def _batches(store: Connection, table: Table) -> Iterator[Rows]:
    batch, size = [], 0
    for row in _rows(store, table):
        batch.append(row)
        size += sum(len(value) for value in row if isinstance(value, bytes | str))
        if len(batch) == _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _summary(store: Connection, table: Table) -> tuple[int, int]:
    """The count and the sum of the rows' hashes, since the two databases sort text differently."""
    count = total = 0
    for row in _rows(store, table):
        count += 1
        total += int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(tuple(row))).digest())
    return count, total
