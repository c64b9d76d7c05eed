import asyncio
import errno
import fcntl
import os

import pytest
from sqlalchemy import text

from gateway.storage.files import sync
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
        assert await lets_others_run(transaction, 10_000)
        await transaction.execute(text("INSERT INTO notes VALUES ('after')"))
        assert (await database.execute(text("SELECT body FROM notes"))).all() == []
    bodies = (await database.execute(text("SELECT body FROM notes"))).scalars().all()
    assert bodies == ["before", "after"]


async def test_every_connection_asks_macos_for_a_full_flush(database):
    """A reader too: the last connection to close writes the log into the file."""
    asking = text("PRAGMA fullfsync")
    async with database.write() as transaction:
        assert await transaction.scalar(asking) == 1
    assert (await database.execute(asking)).scalar() == 1
    assert (await super(Sqlite, database).execute(asking)).scalar() == 1


@pytest.mark.parametrize(
    ("fault", "expected"),
    [(None, [51]), (errno.ENOTSUP, [51, "fsync"]), (errno.EIO, [51, "failed"])],
)
def test_a_file_is_flushed_fully_where_its_file_system_can(tmp_path, monkeypatch, fault, expected):
    def as_on_macos(_descriptor, command):
        calls.append(command)
        if fault:
            raise OSError(fault, os.strerror(fault))

    calls = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", as_on_macos)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    try:
        sync(tmp_path)
    except OSError:
        calls.append("failed")
    assert calls == expected


async def test_the_writer_is_durable_and_opens_the_very_file_that_was_named(tmp_path):
    (tmp_path / "real" / "deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real" / "deep")
    opened = Sqlite(tmp_path / "link" / ".." / "50% a?b#c.db")
    wanted = {"journal_mode": "wal", "synchronous": 2, "foreign_keys": 1, "secure_delete": 1}
    async with opened.write() as transaction:
        assert {name: await transaction.scalar(text(f"PRAGMA {name}")) for name in wanted} == wanted
    await opened.close()
    assert (tmp_path / "real" / "50% a?b#c.db").exists()
