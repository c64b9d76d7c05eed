"""Replicas on one PostgreSQL, in this process, and what happens when one of them or it fails."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress
from urllib.parse import urlsplit

import pytest
from sqlalchemy import func, insert, select
from sqlalchemy.exc import DBAPIError

from center.access.members import NewMember
from center.access.principal import OPERATOR
from center.errors import RestartRequired, Unavailable
from center.history.verifying import Verify
from center.operations import OPERATIONS
from gateway.config.settings import Settings
from gateway.errors import CannotStart
from gateway.identity.passwords import Hasher
from gateway.services import open_services
from gateway.storage import database, postgresql
from gateway.storage.schema import OAUTH
from gateway.storage.stores import open_store
from oauth.tables import sessions
from tests.support.center import user_of
from tests.support.clock import Clock
from tests.support.postgres import in_postgres, new_database
from tests.support.samples import SAMPLES, filled, perform
from tests.support.site import Assistant, open_site
from tests.support.vaults import as_owner

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def url(postgres_cluster):
    return await new_database(postgres_cluster)


@pytest.fixture(scope="module")
async def replicas(url, tmp_path_factory):
    folder, clock = tmp_path_factory.mktemp("unused"), Clock()
    async with (
        open_site(folder, clock, DATABASE_URL=url) as one,
        open_site(folder, clock, DATABASE_URL=url) as other,
    ):
        yield one, other


def at(site, assistant):
    return Assistant(
        site, assistant.client_id, None, assistant.access_token, assistant.refresh_token
    )


def store_at(url):
    return open_store(Settings.load({"DATABASE_URL": url}), OAUTH)


async def test_every_operation_runs_on_what_the_other_replica_made(replicas):
    assert SAMPLES.keys() >= OPERATIONS.keys()
    maker, runner = [as_owner(await user_of(site.services.center, "all")) for site in replicas]
    for op, (_, sample) in SAMPLES.items():
        fields = await filled(sample, lambda *made: perform(maker, *made))
        if op == "redo":
            fields = {"undo": (await perform(maker, "undo_list", {}))["undos"][0].undo}
        await perform(runner, op, fields | ({"subject": "owner:1"} if op == "undo" else {}))
    verified = await maker.run(Verify())
    assert verified.ok and verified.revisions > len(SAMPLES) / 2


async def test_parallel_refreshes_at_both_replicas_never_fork(replicas):
    assistant = await replicas[0].connect()
    rivals = [at(site, assistant) for site in replicas * 5]
    replies = await asyncio.gather(*(rival.refresh() for rival in rivals))
    assert {reply.status_code for reply in replies} == {200}
    assert len({rival.refresh_token for rival in rivals}) == 1


async def test_a_revocation_reaches_the_other_replica_within_a_second(replicas):
    one, other = replicas
    assistant = await one.connect()
    assert await at(other, assistant).has_access()
    await assistant.revoke(assistant.refresh_token)
    assert not await assistant.has_access()
    other.clock.advance(1)
    assert not await at(other, assistant).has_access()


async def test_replicas_that_start_at_once_agree_on_one_set_of_keys(postgres_url, tmp_path):
    variables = {"PUBLIC_URL": "https://memories.test", "AUTH_SECRET": "s" * 32}
    variables |= {"DATABASE_URL": postgres_url, "MEMORIES_CENTER_VAULT_PASSWORD": "a password"}

    async def start():
        async with open_services(Settings.load(variables), hasher=Hasher(8, 1)) as services:
            [signing_key] = await services.oauth.keys.valid()
            return signing_key.kid, services.center.store.key

    assert len(set(await asyncio.gather(start(), start(), start()))) == 1


async def test_a_database_that_cannot_hold_every_name_is_refused(postgres_cluster, url):
    await in_postgres(url, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    with pytest.raises(CannotStart, match=r"DATABASE_URL.*LATIN1.*UTF8"):
        async with store_at(f"{postgres_cluster}/latin"):
            pass


async def test_a_full_disk_during_an_access_change_locks_until_a_restart(url, tmp_path):
    fail = "RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$"
    trigger = "CREATE TRIGGER fail BEFORE INSERT ON memories_center.audit EXECUTE FUNCTION fail()"
    ann = NewMember(id="ann", scope="read")
    async with open_site(tmp_path, DATABASE_URL=url) as site:
        await in_postgres(url, f"CREATE FUNCTION fail() {fail}")
        await in_postgres(url, trigger)
        with pytest.raises(Unavailable):
            await site.services.center.members.add(OPERATOR, ann)
        await in_postgres(url, "DROP FUNCTION fail CASCADE")
        with pytest.raises(RestartRequired):
            await site.services.center.members.add(OPERATOR, ann)
    async with open_site(tmp_path, DATABASE_URL=url) as site:
        assert (await site.services.center.members.add(OPERATOR, ann)).token


@pytest.mark.parametrize("frozen", ["between statements", "before running one"])
async def test_a_frozen_replica_loses_the_write_lock_and_its_write(url, monkeypatch, frozen):
    monkeypatch.setattr(postgresql, "STALLED_SECONDS", 0.2)
    async with store_at(url) as one, store_at(url) as other:
        with pytest.raises(DBAPIError):
            async with one.write() as stalled:
                await stalled.execute(insert(sessions).values(token_hash=frozen, expires_at=1))
                if frozen == "before running one":
                    await (await stalled.get_raw_connection()).driver_connection.prepare("SELECT 1")
                async with other.write():
                    pass
        async with one.write() as recovered:
            found = await recovered.execute(select(sessions).filter_by(token_hash=frozen))
            assert found.all() == []


async def test_a_writer_whose_statement_is_slow_keeps_the_lock(url, monkeypatch):
    monkeypatch.setattr(postgresql, "STALLED_SECONDS", 0.5)

    async def write(store):
        async with store.write() as transaction:
            return await transaction.scalar(select(func.clock_timestamp()))

    async with store_at(url) as one, store_at(url) as other:
        async with one.write() as slow:
            waiting = asyncio.create_task(write(other))
            ended = await slow.scalar(
                select(func.clock_timestamp()).select_from(func.pg_sleep(0.8))
            )
        assert await waiting > ended


@asynccontextmanager
async def relay(url):
    """Yields a URL that leads to the same database, and an event without which nothing passes."""
    passing, address, tasks = asyncio.Event(), urlsplit(url), asyncio.TaskGroup()

    async def copy(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(65536):
                await passing.wait()
                writer.write(data)

    async def join(reader, writer):
        replies, requests = await asyncio.open_connection(address.hostname, address.port)
        await asyncio.gather(copy(reader, requests), copy(replies, writer))

    passing.set()
    async with tasks:
        server = await asyncio.start_server(
            lambda *ends: tasks.create_task(join(*ends)), "127.0.0.1"
        )
        with closing(server):
            port = server.sockets[0].getsockname()[1]
            yield url.replace(f":{address.port}/", f":{port}/"), passing


async def test_a_silent_postgresql_keeps_no_call_waiting(url, replicas, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 2)
    monkeypatch.setitem(database.READER, "pool_timeout", 0.5)
    async with relay(url) as (relayed, passing), open_site(tmp_path, DATABASE_URL=relayed) as site:
        assistant = await site.connect()
        passing.clear()
        site.clock.advance(1)
        calls = [assistant.attempt("memory_save", content="tea") for _ in range(8)]
        calls += [assistant.refresh(), site.http.get("/readyz")]
        try:
            async with asyncio.timeout(30):
                assert {reply.status_code for reply in await asyncio.gather(*calls)} == {503}
        finally:
            passing.set()
        assert (await assistant.call("memory_save", content="tea"))["success"]
        assert (await assistant.refresh()).status_code == 200


@pytest.mark.parametrize(("usual", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_a_write_waits_for_the_disk_whatever_the_servers_default(url, usual, used):
    async with store_at(f"{url}?synchronous_commit={usual}") as store, store.write() as writing:
        assert await writing.scalar(select(func.current_setting("synchronous_commit"))) == used
