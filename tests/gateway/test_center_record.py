"""A server starts only on the Center's store that it has been serving."""

import json
import re
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gateway.config.settings import Settings
from gateway.errors import CannotStart
from gateway.storage import backup
from gateway.storage.stores import center_file
from tests.support.accounts import connect, new_account, open_host
from tests.support.center import center_in
from tests.support.clock import Clock
from tests.support.postgres import in_postgres
from tests.support.site import Assistant, open_site

RELEASED = Path(__file__).parents[1] / "frozen" / "oauth-0001-center-0001.zip"
NO_VAULTS = {"MEMORIES_CENTER_DATA": "", "MEMORIES_CENTER_VAULT_PASSWORD": ""}


@pytest.fixture
def silent_url():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


def at(site, assistant):
    return Assistant(**vars(assistant) | {"site": site})


async def refusal_to_start(folder, clock=None, **variables):
    with pytest.raises(CannotStart) as refusal:
        async with open_site(folder, clock, **variables):
            pass
    return str(refusal.value)


def as_it_advises(refusal):
    return dict(re.findall(r"(MEMORIES_CENTER_REPLACE_STORE)=(\w+)", refusal))


async def mislaid(folder, how):
    """Settings that lead to another place than the vaults'."""
    if how == "another":
        async with center_in(folder / how):
            pass
    elif how == "emptied":
        center_file(folder / how).parent.mkdir(parents=True)
        center_file(folder / how).touch()
    return {"MEMORIES_CENTER_DATA": str(folder / how)}


@pytest.mark.parametrize("how", ["missing", "emptied", "another"])
async def test_a_wrong_place_is_refused_and_costs_nobody_a_connection(tmp_path, how):
    async with open_host(tmp_path) as site:
        assistant = await connect(site, await (await new_account(site)).in_a_browser())
    refusal = await refusal_to_start(tmp_path, **await mislaid(tmp_path, how))
    assert str(tmp_path / how) in refusal and "backup" in refusal
    assert not (tmp_path / "missing").exists()

    (tmp_path / "center").rename(tmp_path / "moved")
    moved = {"MEMORIES_CENTER_DATA": str(tmp_path / "moved")}
    async with open_host(tmp_path, variables=moved, clock=site.clock) as site:
        await site.services.sweep()
        assert await at(site, assistant).has_access()


async def test_starting_afresh_takes_a_setting_that_works_once(tmp_path):
    async with open_site(tmp_path) as site:
        assistant = await site.connect()
    new = await mislaid(tmp_path, "missing")
    consent = as_it_advises(await refusal_to_start(tmp_path, **new))
    async with open_site(tmp_path, site.clock, **consent) as site:
        assert await at(site, assistant).has_access()  # It does nothing where the store is.
    async with open_site(tmp_path, site.clock, **new | consent) as site:
        assert not await at(site, assistant).has_access()
        assistant = await site.connect()
    assert await refusal_to_start(tmp_path, **consent, MEMORIES_CENTER_DATA=str(tmp_path / "typo"))
    async with open_site(tmp_path, site.clock, **new) as site:
        assert (await at(site, assistant).call("memory_save", content="tea"))["success"]


async def test_vaults_are_added_to_a_server_that_had_only_agentmemory(tmp_path, silent_url):
    upstream = {"AGENTMEMORY_URL": silent_url, "AGENTMEMORY_SECRET": "s" * 32}
    async with open_site(tmp_path, **upstream | NO_VAULTS) as site:
        assistant = await site.connect()
    for variables in (upstream, upstream | NO_VAULTS, upstream):
        async with open_site(tmp_path, site.clock, **variables) as site:
            await site.services.sweep()
            assert await at(site, assistant).has_access()
    assert await refusal_to_start(tmp_path, **await mislaid(tmp_path, "missing"))


@pytest.mark.parametrize("how", ["missing", "emptied", "another"])
async def test_a_site_from_before_the_record_is_known_by_its_connections(tmp_path, how):
    clock, places = Clock(), {"DATABASE_PATH": "oauth.sqlite", "MEMORIES_CENTER_DATA": "center"}
    frozen = json.loads(RELEASED.with_suffix(".json").read_text())
    clock.now = frozen["now"]
    backup.restore(RELEASED, Settings.load({n: str(tmp_path / p) for n, p in places.items()}))
    wrong = await mislaid(tmp_path, how)
    refusal = await refusal_to_start(tmp_path, clock, **wrong)
    with closing(sqlite3.connect(tmp_path / "oauth.sqlite")) as oauth:
        assert oauth.execute("SELECT revoked_at FROM connections").fetchall() == [(None,)]
    async with open_site(tmp_path, clock, **wrong | as_it_advises(refusal)) as site:
        assert not await Assistant(site, **frozen["assistant"]).has_access()


async def test_such_a_site_still_starts_if_it_gave_up_a_store_earlier(tmp_path):
    async with open_site(tmp_path) as site:
        assistant = await site.connect()
        await assistant.revoke(assistant.refresh_token)
        async with site.services.oauth.database.write() as transaction:
            await transaction.exec_driver_sql("DELETE FROM center_store")
    async with open_site(tmp_path, **await mislaid(tmp_path, "another")) as site:
        assert await (await site.connect()).has_access()


async def test_a_dropped_postgresql_schema_is_refused(tmp_path, postgres_url):
    async with open_site(tmp_path, DATABASE_URL=postgres_url):
        pass
    await in_postgres(postgres_url, "DROP SCHEMA memories_center CASCADE")
    refusal = await refusal_to_start(tmp_path, DATABASE_URL=postgres_url)
    assert "DATABASE_URL" in refusal
    async with open_site(tmp_path, DATABASE_URL=postgres_url, **as_it_advises(refusal)) as site:
        assert await (await site.connect()).has_access()
