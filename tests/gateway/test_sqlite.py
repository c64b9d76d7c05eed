import asyncio

import pytest
from sqlalchemy import text

from gateway.storage.sqlite import Sqlite

pytestmark = pytest.mark.anyio

COUNTING = (
    "SELECT count(*) FROM (WITH RECURSIVE n(i) AS "
    "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :last) SELECT i FROM n)"
)


@pytest.fixture
async def database(tmp_path):
    opened = Sqlite(tmp_path / "store.db")
    async with opened.write() as transaction:
        await transaction.execute(text("CREATE TABLE notes (body TEXT)"))
    yield opened
    await opened.close()


async def lets_others_run(sql, last):
    others = []
    asyncio.get_running_loop().call_soon(others.append, "ran")
    assert (await sql.execute(text(COUNTING), {"last": last})).scalar() == last
    return bool(others)


async def test_only_a_long_read_leaves_the_event_loop(database):
    assert not any([await lets_others_run(database, 10) for _ in range(100)])
    assert await lets_others_run(database, 10_000)


async def test_a_long_read_inside_a_write_loses_none_of_it(database):
    async with database.write() as transaction:
        await transaction.execute(text("INSERT INTO notes VALUES ('before')"))
        assert not await lets_others_run(transaction, 10)
        assert await lets_others_run(transaction, 10_000)
        await transaction.execute(text("INSERT INTO notes VALUES ('after')"))
        assert (await database.execute(text("SELECT body FROM notes"))).all() == []
    bodies = (await database.execute(text("SELECT body FROM notes"))).scalars().all()
    assert bodies == ["before", "after"]
