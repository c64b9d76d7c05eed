"""A constant read skips SQLAlchemy's execution, and must not differ from it."""

import pytest
from sqlalchemy import Boolean, Column, Integer, LargeBinary, MetaData, Table, bindparam, select
from sqlalchemy.schema import CreateTable

from center.ports import constant
from gateway.storage.sqlite import Sqlite

things = Table(
    "things",
    MetaData(),
    Column("id", Integer),
    Column("fine", Boolean),
    Column("bytes", LargeBinary),
)
ROWS = [
    {"id": number, "fine": fine, "bytes": b"\0"} for number, fine in enumerate([True, False, None])
]
READS = {
    "one value": (select(things).where(things.c.id >= bindparam("id"), things.c.id < 9), 0),
    "a list": (select(things).where(things.c.id.in_(bindparam("id"))), [0, 1, 2]),
}


@pytest.fixture
async def database(tmp_path):
    database = Sqlite(tmp_path / "things.sqlite")
    async with database.write() as transaction:
        await transaction.execute(CreateTable(things))
        await transaction.execute(things.insert(), ROWS)
    yield database
    await database.close()


@pytest.mark.parametrize(("query", "value"), READS.values(), ids=READS)
async def test_its_rows_are_the_same_and_a_missing_parameter_is_an_error(database, query, value):
    for statement in (query, constant(query)):
        rows = await database.execute(statement, {"id": value})
        assert repr([row._asdict() for row in rows]) == repr(ROWS)
        with pytest.raises(Exception, match="A value is required for bind parameter 'id'"):
            await database.execute(statement, {})
