"""Runs a constant SELECT straight on the SQLite driver, and returns SQLAlchemy's rows.

It is for the reads that every request makes, whose cost SQLAlchemy's execution would triple.
SQLAlchemy has no public way to build rows from a driver's, with their types converted.
"""

import sqlite3
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import IteratorResult, Select
from sqlalchemy.dialects import sqlite
from sqlalchemy.engine.result import SimpleResultMetaData

_DIALECT = sqlite.dialect(paramstyle="named")


class Precompiled:
    """A statement compiled once. Its parameters must be texts, numbers, or lists of them."""

    def __init__(self, statement: Select[*tuple[Any, ...]]) -> None:
        self._compiled = compiled = statement.compile(dialect=_DIALECT)
        self._literals = {
            name: value for name, value in compiled.params.items() if value is not None
        }
        columns = statement.selected_columns
        converters = [column.type.result_processor(_DIALECT, None) for column in columns]
        self._columns = SimpleResultMetaData(columns.keys(), _processors=converters)

    def run(
        self, driver: sqlite3.Connection, parameters: Mapping[str, Any]
    ) -> IteratorResult[*tuple[Any, ...]]:
        if self._compiled.post_compile_params:
            expanded = self._compiled.construct_expanded_state(parameters)
            cursor = driver.execute(expanded.statement, expanded.parameters)
        else:
            cursor = driver.execute(self._compiled.string, {**self._literals, **parameters})
        return IteratorResult(self._columns, iter(cursor.fetchall()))


precompiled = lru_cache(Precompiled)
