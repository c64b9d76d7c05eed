import asyncio
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

import center.store.tables
import oauth.tables
from gateway.config.settings import Settings
from gateway.errors import CannotStart
from gateway.storage.schema import CENTER, OAUTH, Schema
from gateway.storage.stores import open_store
from tests.support.postgres import in_postgres
from tests.support.site import Assistant, open_site

TABLES = {OAUTH: oauth.tables.metadata, CENTER: center.store.tables.metadata}


def files_in(folder):
    return {"DATABASE_PATH": str(folder / "oauth.sqlite"), "MEMORIES_CENTER_DATA": str(folder)}


async def start(variables, schema=OAUTH):
    async with open_store(Settings.load(variables), schema):
        pass


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(params=["sqlite", "postgresql"])
def variables(request, tmp_path):
    if request.param == "sqlite":
        return files_in(tmp_path)
    return {"DATABASE_URL": request.getfixturevalue("postgres_cluster") + "/postgres"}


@pytest.mark.parametrize("schema", TABLES, ids=lambda schema: schema.name)
async def test_migrations_build_the_declared_tables_and_readers_cannot_write(variables, schema):
    def differences(connection):
        options = {"version_table": schema.version_table}
        return compare_metadata(
            MigrationContext.configure(connection, opts=options), TABLES[schema]
        )

    async with open_store(Settings.load(variables), schema) as database:
        async with database.write() as transaction:
            assert await transaction.run_sync(differences) == []
        with pytest.raises(DBAPIError, match=r"read-?only"):
            await database.execute(text(f"DELETE FROM {schema.version_table}"))


@pytest.mark.parametrize("state", ["newer", "foreign", "foreign and killed", "no database"])
async def test_a_store_that_is_not_ours_to_change_is_refused_untouched(tmp_path, state):
    path, reason = tmp_path / "oauth.sqlite", "another program"
    if state == "newer":
        await start(files_in(tmp_path))
        sql(path, "UPDATE memories_oauth_version SET version_num = '9999'")
        reason = "newer"
    elif state == "foreign":
        sql(path, "CREATE TABLE user (id)")
    elif state == "foreign and killed":
        with closing(sqlite3.connect(tmp_path / "live")) as live:
            live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE user (id)")
            for suffix in ("", "-wal"):
                shutil.copy(tmp_path / f"live{suffix}", f"{path}{suffix}")
    else:
        path.write_text("Dear diary, " * 100)
        reason = "not a database"
    before = {file: (file.read_bytes(), file.stat().st_mode) for file in tmp_path.iterdir()}
    with pytest.raises(CannotStart, match=f"^DATABASE_PATH .*{reason}"):
        await start(files_in(tmp_path))
    assert {file: (file.read_bytes(), file.stat().st_mode) for file in before} == before


async def test_our_own_store_opens_after_a_kill_whatever_its_path_holds(tmp_path):
    folder = tmp_path / "a ?#%20 ü"
    async with open_store(Settings.load(files_in(tmp_path / "live")), OAUTH) as database:
        async with database.write() as transaction:
            await transaction.execute(text("INSERT INTO sessions VALUES ('kept', 1)"))
        shutil.copytree(tmp_path / "live", folder)
    await start(files_in(folder))
    assert sql(folder / "oauth.sqlite", "SELECT token_hash FROM sessions") == [("kept",)]


@pytest.mark.parametrize("fails", [False, True])
async def test_an_upgrade_copies_the_file_aside_and_is_all_or_nothing(tmp_path, monkeypatch, fails):
    path, last = tmp_path / "oauth.sqlite", OAUTH.revisions()[-1]
    await start(files_in(tmp_path))
    sql(path, "INSERT INTO sessions VALUES ('old', 1)")
    versions = shutil.copytree(OAUTH.folder, tmp_path / "migrations" / "versions")
    (versions / "9999_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', '{last}'\n"
        f"def upgrade():\n op.drop_table('sessions')\n if {fails}: op.drop_table('missing')\n"
    )
    monkeypatch.setattr(Schema, "folder", versions)
    if fails:
        with pytest.raises(CannotStart):
            await start(files_in(tmp_path))
        assert sql(path, "SELECT * FROM sessions") == [("old", 1)]
    else:
        await start(files_in(tmp_path))
    assert sql(path, "SELECT * FROM memories_oauth_version") == [(last if fails else "9999",)]
    [copy] = tmp_path.glob("*.bak")
    assert sql(copy, "SELECT * FROM sessions") == [("old", 1)]
    assert copy.stat().st_mode & 0o777 == 0o600


async def test_folders_are_0700_and_files_0600(tmp_path):
    umask = os.umask(0)
    try:
        async with open_site(tmp_path / "new" / "data") as site:
            await (await site.connect()).call("memory_save", content="tea")
            modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    finally:
        os.umask(umask)
    assert modes == {(True, 0o700), (False, 0o600)}


async def test_the_lock_keeps_a_second_opener_out_until_the_first_has_gone(tmp_path):
    async with open_store(Settings.load(files_in(tmp_path)), CENTER):
        with pytest.raises(CannotStart, match="Another process"):
            await start(files_in(tmp_path), CENTER)
    await start(files_in(tmp_path), CENTER)


async def test_two_replicas_share_one_postgresql(tmp_path, postgres_url):
    variables = {"DATABASE_URL": postgres_url}
    async with open_site(tmp_path, **variables) as one, open_site(tmp_path, **variables) as two:
        here = await one.connect(target="work")
        there = Assistant(two, here.client_id, refresh_token=here.refresh_token)
        assert (await there.refresh()).status_code == 200
        assert (await there.call("memory_recall", query="zurich"))["results"] == []

        fact = "Lives in Zürich \0"
        saves = await asyncio.gather(
            *(a.call("memory_save", content=fact) for a in [here, there] * 3)
        )
        assert len({saved["memory"]["id"] for saved in saves}) == 1
        for assistant in (here, there):
            [found] = (await assistant.call("memory_recall", query="zurich"))["results"]
            assert found["content"] == fact

        code = await here.code()
        rivals = [Assistant(site, here.client_id) for site in [one, two] * 3]
        replies = await asyncio.gather(*(rival.redeem(code) for rival in rivals))
        assert sorted(reply.status_code for reply in replies) == [200, *[400] * 5]

        await there.revoke(there.refresh_token)
        one.clock.advance(1)
        assert not await here.has_access()
        await one.services.sweep()
    [row] = await in_postgres(postgres_url, "SELECT sealed FROM memories_center.revisions")
    assert b"Lives" not in row["sealed"]
    assert list(tmp_path.iterdir()) == []


async def test_postgresql_closing_idle_connections_fails_no_call(tmp_path, postgres_url):
    async with open_site(tmp_path, DATABASE_URL=postgres_url) as site:
        assistant = await site.connect()
        await assistant.call("memory_save", content="tea")
        await in_postgres(
            postgres_url,
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()",
        )
        site.clock.advance(1)
        assert (await assistant.call("memory_save", content="coffee"))["success"]


async def test_a_foreign_postgresql_schema_is_refused(postgres_url):
    await in_postgres(postgres_url, "CREATE SCHEMA memories_oauth CREATE TABLE theirs (id int)")
    with pytest.raises(CannotStart, match="another program"):
        await start({"DATABASE_URL": postgres_url})


async def test_a_refused_postgresql_login_names_the_variable_only(postgres_cluster):
    url = f"postgresql://memories:hunter2@{postgres_cluster.partition('@')[2]}/postgres"
    with pytest.raises(CannotStart, match="DATABASE_URL") as refusal:
        await start({"DATABASE_URL": url})
    assert "hunter2" not in str(refusal.value)
