import json
import sqlite3
from contextlib import closing

import pytest

from center.access.members import NewMember
from center.access.principal import OPERATOR
from center.history.verifying import Verify
from gateway.storage import moving
from gateway.storage.schema import CENTER, OAUTH
from tests.gateway.cli.test_backup import places, printed, refusal
from tests.gateway.test_center_record import RELEASED
from tests.support.center import user_of
from tests.support.clock import Clock
from tests.support.postgres import in_postgres, new_database
from tests.support.samples import SAMPLES, filled, perform
from tests.support.site import Assistant, open_site
from tests.support.vaults import as_owner

pytestmark = pytest.mark.slow

SCHEMAS = "SELECT nspname FROM pg_namespace WHERE nspname ~ '^memories'"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
async def stopped(tmp_path):
    """The folder of a site that has served."""
    async with open_site(tmp_path / "data") as site:
        await (await site.connect()).call("memory_save", content="Keeps bees")
    return tmp_path / "data"


@pytest.fixture(scope="module")
async def never_filled(postgres_cluster):
    url = await new_database(postgres_cluster)
    yield url
    assert await in_postgres(url, SCHEMAS) == []


async def test_tokens_members_and_memories_work_after_the_move(run, tmp_path, postgres_url):
    folder = tmp_path / "data"
    async with open_site(folder) as site:
        assistant, center = await site.connect(), site.services.center
        await assistant.call("memory_save", content="Lives in Zürich \0")
        member = await center.members.add(OPERATOR, NewMember(id="ann", scope="read"))
        owner = as_owner(await user_of(center, "everything"))
        for op in ("hook_set", "otp", "persona_chat_append", "purge"):
            fields = await filled(SAMPLES[op][1], lambda *made: perform(owner, *made))
            await perform(owner, op, fields)
        for number in range(40):  # More than one fetch of rows.
            await owner.save(f"Note {number}")
        log = (await center.overview.audit(OPERATOR)).entries
    before = files_in(folder)

    moved = printed(await run("migrate", "--to-postgres", postgres_url, **places(folder)))
    assert files_in(folder) == before
    tables = [f"{s.name}.{name}" for s in (OAUTH, CENTER) for name in s.metadata.tables]
    total = " + ".join(f"(SELECT count(*) FROM {table})" for table in tables)
    assert moved["rows"] == (await in_postgres(postgres_url, f"SELECT {total}"))[0][0]

    async with open_site(tmp_path / "none", site.clock, DATABASE_URL=postgres_url) as site:
        old, center = Assistant(site, assistant.client_id), site.services.center
        for old.access_token in (member.token, assistant.access_token):
            [found] = (await old.call("memory_recall", query="zurich"))["results"]
            assert found["content"] == "Lives in Zürich \0"
        assert (await old.refresh(refresh_token=assistant.refresh_token)).status_code == 200
        assert (await center.overview.audit(OPERATOR)).entries == log
        assert (await as_owner(await user_of(center, "everything")).run(Verify())).ok
        assert (await (await site.connect()).call("memory_save", content="Moved"))["success"]

    again = await run("migrate", "--to-postgres", DATABASE_URL=postgres_url, **places(folder))
    assert "not empty" in refusal(again)


async def test_stores_of_an_earlier_version_move_as_they_are(run, tmp_path, postgres_url):
    folder, frozen = tmp_path / "data", json.loads(RELEASED.with_suffix(".json").read_text())
    printed(await run("backup", "restore", RELEASED, **places(folder)))
    before = files_in(folder)
    printed(await run("migrate", "--to-postgres", postgres_url, **places(folder)))
    assert files_in(folder) == before
    clock = Clock()
    clock.now = frozen["now"]
    async with open_site(tmp_path / "none", clock, DATABASE_URL=postgres_url) as site:
        found = await Assistant(site, **frozen["assistant"]).call("memory_recall", query="sencha")
        assert [memory["id"] for memory in found["results"]] == [frozen["memory"]]


@pytest.mark.parametrize("place", ["DATABASE_PATH", "MEMORIES_CENTER_DATA"])
async def test_a_running_server_is_refused(run, module_site, never_filled, place):
    only = {place: places(module_site.folder)[place]}
    assert "Stop it first" in refusal(await run("migrate", "--to-postgres", never_filled, **only))


async def test_a_row_that_postgresql_refuses_moves_nothing(run, stopped, never_filled):
    with closing(sqlite3.connect(stopped / "center/store/memories.db")) as store, store:
        store.execute("UPDATE revisions SET client = ?", ["a \0"])
    failed = await run("migrate", "--to-postgres", never_filled, **places(stopped))
    assert "Nothing was moved, since memories_center.revisions" in refusal(failed)
    assert await in_postgres(never_filled, SCHEMAS) == []


async def test_a_copy_that_differs_moves_nothing(run, stopped, never_filled, monkeypatch):
    usual = moving._batches
    monkeypatch.setattr(
        moving,
        "_batches",
        lambda store, table: [] if table.name == "assets" else usual(store, table),
    )
    failed = await run("migrate", "--to-postgres", never_filled, **places(stopped))
    assert "memories_center.assets differed" in refusal(failed)
    assert await in_postgres(never_filled, SCHEMAS) == []


async def test_a_missing_or_wrong_url_is_named_without_its_password(run, stopped, never_filled):
    wrong_login = f"postgresql://memories:hunter2@{never_filled.partition('@')[2]}"
    for url in ([], ["mysql://me:hunter2@db"], [wrong_login]):
        message = refusal(await run("migrate", "--to-postgres", *url, **places(stopped)))
        assert "DATABASE_URL" in message and "hunter2" not in message
