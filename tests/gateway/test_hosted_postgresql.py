"""PostgreSQL as hosts hand it out: behind a pooler or a proxy, with libpq's options in its URL."""

import asyncio
import socket
from contextlib import ExitStack

import pytest
from sqlalchemy import func, insert, select
from sqlalchemy.exc import DBAPIError

from gateway.cli.running import _has_oauth_store
from gateway.config.settings import Settings
from gateway.errors import CannotStart
from gateway.storage.misplaced import _TABLES
from gateway.storage.moving import move_to_postgresql
from gateway.storage.schema import CENTER, OAUTH
from gateway.storage.stores import existing_files, open_store
from oauth.tables import sessions
from tests.support.pgbouncer import DROPPING, SESSION, TRANSACTION, pgbouncer
from tests.support.postgres import in_postgres, new_database
from tests.support.site import Assistant, open_site

pytestmark = pytest.mark.slow

MODES = {"session": SESSION, "transaction": TRANSACTION, "dropping": DROPPING}
PLACES = "SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'"


@pytest.fixture(scope="module")
def poolers(postgres_cluster):
    with ExitStack() as running:
        yield {
            name: running.enter_context(pgbouncer(postgres_cluster, mode))
            for name, mode in MODES.items()
        }


@pytest.fixture(scope="module")
async def direct(postgres_cluster):
    return await new_database(postgres_cluster)


@pytest.fixture
def url(poolers, direct):
    return poolers["dropping"].before(direct)


def store_at(url, schema=OAUTH):
    return open_store(Settings.load({"DATABASE_URL": url}), schema)


async def setting(url, name):
    async with store_at(url) as store:
        return (await store.execute(select(func.current_setting(name)))).scalar()


async def refusal(url):
    with pytest.raises(CannotStart, match="DATABASE_URL") as refused:
        await setting(url, "port")
    return str(refused.value)


async def places(url):
    return {row[0] for row in await in_postgres(url, PLACES)}


def at(site, assistant):
    tokens = assistant.access_token, assistant.refresh_token
    return Assistant(site, assistant.client_id, None, *tokens)


@pytest.mark.parametrize("mode", MODES)
async def test_replicas_serve_behind_a_pooler(poolers, mode, postgres_url, tmp_path):
    url = poolers[mode].before(postgres_url)
    async with (
        open_site(tmp_path, DATABASE_URL=url) as one,
        open_site(tmp_path, one.clock, DATABASE_URL=url) as other,
    ):
        first = await one.connect()
        both = [first, at(other, first)]
        saves = (each.call("memory_save", content=f"tea {n}") for n, each in enumerate(both * 4))
        assert all(saved["success"] for saved in await asyncio.gather(*saves))
        for each in both:
            assert len((await each.call("memory_recall", query="tea"))["results"]) == 8
        assert (await both[1].refresh()).status_code == 200
    assert await places(postgres_url) == {OAUTH.name, CENTER.name}


@pytest.mark.parametrize("mode", MODES)
async def test_a_pooler_weakens_no_transaction(poolers, mode, postgres_url):
    strict = "SET default_transaction_isolation = serializable"
    await in_postgres(postgres_url, f"ALTER DATABASE {postgres_url.rpartition('/')[2]} {strict}")
    async with store_at(f"{poolers[mode].before(postgres_url)}?statement_timeout=7s") as store:
        with pytest.raises(DBAPIError, match="read-only"):
            await store.execute(insert(sessions).values(token_hash="a", expires_at=1))
        async with store.write() as writing:
            asked = map(func.current_setting, ["transaction_isolation", "statement_timeout"])
            assert (await writing.execute(select(*asked))).one() == ("read committed", "7s")


async def test_sqlite_stores_move_through_a_transaction_pooler(poolers, postgres_url, tmp_path):
    url = poolers["transaction"].before(postgres_url)
    async with open_site(tmp_path) as site:
        assistant = await site.connect()
        await assistant.call("memory_save", content="tea")
    await move_to_postgresql(existing_files(site.services.settings), url, lambda *_: None)
    async with open_site(tmp_path, site.clock, DATABASE_URL=url) as site:
        assert (await at(site, assistant).call("memory_recall", query="tea"))["results"]


async def misplace(url, schema):
    """Leave the first release's tables where it made them when a proxy dropped the search_path."""
    for name in (schema.version_table, *_TABLES[schema.name].split()):
        await in_postgres(url, f"ALTER TABLE {schema.name}.{name} SET SCHEMA public")


@pytest.mark.parametrize("schema", [OAUTH, CENTER], ids=lambda schema: schema.name)
async def test_a_store_that_landed_in_public_is_brought_home(
    poolers, postgres_url, tmp_path, schema
):
    url = poolers["dropping"].before(postgres_url)
    async with open_site(tmp_path, DATABASE_URL=url) as site:
        assistant = await site.connect()
        await assistant.call("memory_save", content="tea")
    await misplace(postgres_url, schema)
    await in_postgres(postgres_url, "CREATE TABLE theirs ()")
    assert await _has_oauth_store(site.services.settings)
    for _ in range(2):
        async with open_site(tmp_path, site.clock, DATABASE_URL=url) as site:
            assert (await at(site, assistant).call("memory_recall", query="tea"))["results"]
    left = await in_postgres(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    assert [row[0] for row in left] == ["theirs"]


async def test_a_second_store_in_public_is_named_and_left_alone(postgres_url, caplog):
    await setting(postgres_url, "port")
    await in_postgres(postgres_url, f"CREATE TABLE {OAUTH.version_table} ()")
    await setting(postgres_url, "port")
    assert "schema public" in caplog.text
    assert await places(postgres_url) == {OAUTH.name, "public"}


@pytest.mark.parametrize(
    "options",
    [
        "connect_timeout=10&keepalives=0&channel_binding=prefer&gssencmode=disable",
        "channel_binding=disable&sslsni=1&sslcompression=0&load_balance_hosts=disable",
        "sslmode=require&target_session_attrs=read-write&search_path=public",
    ],
)
async def test_libpqs_options_do_not_stop_the_start(poolers, direct, options):
    url = poolers["session"].before(direct)
    assert (await setting(f"{url}?{options}", "search_path")).startswith(OAUTH.name)


async def test_the_urls_name_for_the_application_is_used(url):
    assert await setting(url, "application_name") == "memories"
    assert await setting(f"{url}?application_name=a%26b", "application_name") == "a&b"


async def test_keepalives_reach_the_socket(url):
    async with store_at(f"{url}?keepalives=1&keepalives_count=3") as store, store.write() as open_:
        driver = (await open_.get_raw_connection()).driver_connection
        link = driver._transport.get_extra_info("socket")
        assert link.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert link.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT) == 3


async def test_connect_timeout_bounds_the_wait():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=1"
        assert "did not answer in 1 s" in await refusal(url)


@pytest.mark.parametrize(
    "options", ["sslrootcert=system", "sslmode=require&channel_binding=require"]
)
async def test_the_servers_certificate_is_verified(poolers, url, direct, options, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(poolers["session"].ca_file))
    assert "certificate verify failed" in await refusal(f"{url}?{options}")
    monkeypatch.setenv("SSL_CERT_FILE", str(poolers["dropping"].ca_file))
    assert await setting(f"{url}?{options}", "port")
    assert "mismatch" in await refusal(f"{url.replace('127.0.0.1', 'localhost')}?{options}")
    assert "rejected SSL" in await refusal(f"{direct}?{options}")


async def test_the_log_says_what_stands_in_for_channel_binding(poolers, url, caplog):
    options = f"channel_binding=require&sslrootcert={poolers['dropping'].ca_file}"
    await setting(f"{url}?{options}", "port")
    assert "channel_binding" in caplog.text and "verify-full" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        "require_auth=scram-sha-256",
        "gssencmode=require",
        "channel_binding=yes",
        "channel_binding=require&sslmode=disable",
        "sslrootcert=system&sslmode=require",
        "sslrootcert=/nowhere.pem&sslmode=verify-full",
        "sslmode=strict",
        "sslmod=require",
        "connect_timeout=soon",
        "keepalives_idle=-1",
        "keepalives_count=99999",
        "statement_timeout=soon",
        "target_session_attrs=standby",
    ],
)
async def test_an_option_that_cannot_be_honoured_is_refused_by_name(url, options):
    assert options.partition("=")[0] in await refusal(f"{url}?{options}")


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("hunter2", "password authentication failed"),
        *((f"hunter2{mark}hunter2", "percent-encode") for mark in "/?#@["),
    ],
)
async def test_a_failed_start_gives_its_cause_and_not_the_password(direct, password, cause):
    message = await refusal(f"postgresql://memories:{password}@{direct.partition('@')[2]}")
    assert cause in message and "hunter2" not in message


async def test_a_missing_database_is_named(postgres_cluster):
    assert '"absent" does not exist' in await refusal(f"{postgres_cluster}/absent")
