"""Runs tests on PostgreSQL that were written for SQLite: a database stands in for each file.

`pytest --database postgresql tests/center tests/oauth tests/rights` runs them all there, and
`--database pgbouncer` does so through a pooler in transaction mode.
"""

import itertools
import re
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache, partial

import pytest
from anyio.from_thread import start_blocking_portal
from sqlalchemy import URL, create_engine

from gateway.storage.files import private_file
from gateway.storage.schema import CENTER
from gateway.storage.stores import StoreFile, open_store
from gateway.wiring import center_state, oauth_state
from tests.support.pgbouncer import TRANSACTION, pgbouncer
from tests.support.postgres import new_database

# `make test-slow` runs these on PostgreSQL too. None may use a store that a whole module shares.
ON_BOTH = (
    "tests/center/test_store.py",
    "tests/center/test_dispatcher.py::test_of_writers_that_expect_one_revision",
    "tests/center/access/test_changes.py",
    "tests/center/access/test_locking.py::test_of_parallel_guesses",
    "tests/center/credentials/test_codes.py::test_hotp_matches_rfc_4226_and_parallel_calls",
)
# These are about SQLite's files or its dialect, and say nothing about PostgreSQL.
SQLITE_ONLY = (
    "test_no_ciphertext_or_key_of_a_deleted_vault_is_left_in_sqlites_files",
    "test_short_notes_count_for_about_what_they_take",
    "test_a_password_is_stored_as_argon2id_and_no_secret_is_on_disk",
    "test_a_code_is_hashed_at_rest_and_good_once_for_its_own_address",
    "test_an_export_has_every_page_unless_it_is_limited",
    "test_no_credential_can_be_read_from_the_data_folder_or_the_log",
    "test_a_full_disk_locks_the_store_until_a_restart_and_the_operator_can_read",
    "test_no_content_or_key_is_readable_on_disk",
    "test_purged_ciphertext_is_gone_from_every_sqlite_file",
    "test_rekey_rewrites_no_content_and_leaves_no_old_wrapped_key_in_the_files",
)

STAND_INS = {}
"""The database that stands in for each store's file."""

# Emptying a used database is far quicker than making one and migrating it.
_SPARE = []
_EMPTY = """DO $do$ DECLARE name text; BEGIN
    SET LOCAL session_replication_role = replica;
    FOR name IN SELECT schemaname || '.' || tablename FROM pg_tables
        WHERE schemaname ~ '^memories_' AND tablename !~ '_version$'
    LOOP EXECUTE 'DELETE FROM ' || name; END LOOP;
    CREATE OR REPLACE FUNCTION public.randomblob(size int) RETURNS bytea LANGUAGE sql AS
        $$ SELECT substr(decode(repeat(md5(random()::text), size), 'hex'), 1, size) $$;
    CREATE OR REPLACE FUNCTION public.fail() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE disk_full; END $$;
END $do$"""
_DIALECT = {
    r"\bx'(\w*)'": r"decode('\1', 'hex')",
    r"BEGIN SELECT RAISE\(FAIL.*END": "EXECUTE FUNCTION fail()",
    r"DROP TRIGGER fail": "DROP FUNCTION fail CASCADE",
}


class StandIn:
    """A database, with a connection on a loop of its own, for callers that cannot await."""

    def __init__(self, cluster, portal):
        import asyncpg

        self.url, self._portal = portal.call(new_database, cluster), portal
        url = f"{self.url}?search_path={CENTER.name},public"
        self._connect = partial(asyncpg.connect, url, statement_cache_size=0)
        self._connection = None

    def run(self, statement, *parameters):
        if self._connection is None or self._connection.is_closed():
            self._connection = self._portal.call(self._connect)
        return self._portal.call(self._connection.fetch, statement, *parameters)

    def close(self):
        if self._connection is not None:
            self._portal.call(self._connection.close)


def pytest_addoption(parser):
    described = "where in-process tests keep their stores"
    parser.addoption("--database", choices=["sqlite", "postgresql", "pgbouncer"], help=described)


def pytest_generate_tests(metafunc):
    test = metafunc.definition.nodeid
    wanted = test.startswith(ON_BOTH) and not test.endswith(SQLITE_ONLY)
    if wanted and not metafunc.config.option.database:
        both = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
        metafunc.parametrize("on_database", both, indirect=True, scope="module")


def pytest_collection_modifyitems(config, items):
    if config.option.database not in (None, "sqlite"):
        config.hook.pytest_deselected(items=[it for it in items if it.originalname in SQLITE_ONLY])
        items[:] = [item for item in items if item.originalname not in SQLITE_ONLY]


@pytest.fixture(scope="session")
def _portal():
    with start_blocking_portal() as portal:
        yield portal
        while _SPARE:
            _SPARE.pop().close()


@pytest.fixture(scope="session")
def _pooler(postgres_cluster):
    with pgbouncer(postgres_cluster, TRANSACTION) as pooler:
        yield pooler


@pytest.fixture(scope="session")
def _open_migrated(tmp_path_factory):
    """Like `open_store`, but a new SQLite store starts as a copy of one that was migrated once."""
    folder = tmp_path_factory.mktemp("migrated")

    @cache
    def migrated(schema):
        engine = create_engine(URL.create("sqlite", database=str(folder / schema.name)))
        with engine.begin() as connection:
            schema.upgrade(connection, schema.name, None)
        engine.dispose()
        return (folder / schema.name).read_bytes()

    def open_migrated(settings, schema):
        file = StoreFile.of(settings, schema)
        # A place that cannot hold a store is left for `open_store` to refuse in its own words.
        with suppress(OSError):
            if not (settings.database_url or file.path.exists() or file.restore_folder.exists()):
                private_file(file.path).write_bytes(migrated(schema))
        return open_store(settings, schema)

    return open_migrated


@contextmanager
def _opening_stores_with(opener):
    with pytest.MonkeyPatch.context() as patch:
        for module in (center_state, oauth_state):
            patch.setattr(module, "open_store", opener)
        yield


@pytest.fixture(scope="module", autouse=True)
def on_database(request, _open_migrated):
    name = getattr(request, "param", request.config.option.database or "sqlite")
    if name == "sqlite":
        with _opening_stores_with(_open_migrated):
            yield name
        return
    portal, cluster = map(request.getfixturevalue, ["_portal", "postgres_cluster"])
    pooler = request.getfixturevalue("_pooler") if name == "pgbouncer" else None

    @asynccontextmanager
    async def open_stand_in(settings, schema):
        if not settings.database_url:
            path = StoreFile.of(settings, schema).path
            if path not in STAND_INS:
                STAND_INS[path] = _SPARE.pop() if _SPARE else StandIn(cluster, portal)
                STAND_INS[path].run(_EMPTY)
                private_file(path).write_text("In PostgreSQL")  # Or a restart finds it missing.
            url = pooler.before(STAND_INS[path].url) if pooler else STAND_INS[path].url
            settings = settings.model_copy(update={"database_url": url})
        async with open_store(settings, schema) as database:
            yield database

    with _opening_stores_with(open_stand_in), _taking_back():
        yield name


@pytest.fixture(autouse=True)
def _stand_ins_of_one_test():
    with _taking_back():
        yield


@contextmanager
def _taking_back():
    before = set(STAND_INS)
    yield
    _SPARE.extend(STAND_INS.pop(path) for path in STAND_INS.keys() - before)


def in_stand_in(path, statement, *parameters):
    """Run a statement for SQLite's Center store on the database that stands in for it."""
    for theirs, ours in _DIALECT.items():
        statement = re.sub(theirs, ours, statement)
    numbers = itertools.count(1)
    statement = re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
    return [tuple(row) for row in STAND_INS[path].run(statement, *parameters)]
