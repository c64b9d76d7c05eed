"""A store on PostgreSQL, reached directly or through a pooler.

A pooler may refuse or drop startup parameters, and give each transaction to another session. So
every transaction sets up what it needs, and no prepared statement has a name.
"""

import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from sqlalchemy import Connection, CursorResult, Executable, event, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from gateway.errors import CannotStart
from gateway.patches.asyncpg_sockets import connection_class_with
from gateway.storage import database
from gateway.storage.database import READER, WRITER, Database, Parameters
from gateway.storage.postgresql_url import MALFORMED, PostgresqlUrl

STALLED_SECONDS = 10.0
"""How long a replica may hold PostgreSQL's write lock without a word, while another waits."""


class _Postgresql(Database):
    async def execute(
        self, statement: Executable, parameters: Parameters = None
    ) -> CursorResult[*tuple[Any, ...]]:
        # Hosted servers close idle connections. Reading again is cheaper than a ping before each.
        try:
            return await super().execute(statement, parameters)
        except DBAPIError as error:
            if not error.connection_invalidated:
                raise
        return await super().execute(statement, parameters)


def postgresql(url: str, schema: str) -> Database:
    try:
        import asyncpg  # noqa: F401
    except ImportError:
        raise CannotStart("DATABASE_URL needs the package's `postgres` extra.") from None
    server = PostgresqlUrl.read(url)
    # With `public`, a command finds a misplaced store, which opening it then brings home.
    reader = _engine(server, f"{schema}, public", READER)
    writer = _engine(server, schema, WRITER | {"pool_pre_ping": True})
    read_only = reader.execution_options(postgresql_readonly=True)
    return _Postgresql(read_only, writer, take_write_lock(schema))


def _engine(server: PostgresqlUrl, search_path: str, pool: Mapping[str, object]) -> AsyncEngine:
    # Under a stricter default, a writer would see the store as it was before it got the lock.
    options = {**pool, "isolation_level": "READ COMMITTED"}
    connect = partial(_connect, server)
    engine = create_async_engine("postgresql+asyncpg://", async_creator=connect, **options)
    settings = {**server.server_settings, "search_path": search_path}
    set_locally = select(*(func.set_config(*setting, True) for setting in settings.items()))

    @event.listens_for(engine.sync_engine, "begin")
    def set_up(connection: Connection) -> None:
        connection.execute(set_locally)

    return engine


async def _connect(server: PostgresqlUrl) -> object:
    """Open a connection. A failure is an OSError that gives the cause, and never the password."""
    import asyncpg

    try:
        connection = await asyncpg.connect(
            server.for_driver,
            timeout=server.connect_seconds,
            command_timeout=database.PATIENCE_SECONDS,
            statement_cache_size=0,
            connection_class=connection_class_with(server.socket_options),
        )
        try:
            for setting in server.server_settings.items():  # A mistyped one stops the start.
                await connection.execute("SELECT set_config($1, $2, true)", *setting)
        except BaseException:
            connection.terminate()
            raise
    except TimeoutError as error:
        within = f" in {server.connect_seconds} s" if server.connect_seconds else ""
        raise ConnectionError(f"PostgreSQL did not answer{within}") from error
    except FileNotFoundError as error:
        if server.missing_files:
            raise ConnectionError(
                f"there is no file at its {' or '.join(server.missing_files)}"
            ) from error
        raise
    except asyncpg.TargetServerAttributeNotMatched as error:
        raise ConnectionError("no host matches its target_session_attrs") from error
    except asyncpg.PostgresError as error:
        raise ConnectionError(f"PostgreSQL refused: {error}") from error
    except (asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        raise ConnectionError(str(error)) from error
    except OSError:  # A certificate that fails its check is a ValueError too.
        raise
    except (ValueError, OverflowError):  # Its message may quote a piece of the password.
        raise ConnectionError(f"it {MALFORMED}") from None
    return connection


def take_write_lock(schema: str) -> str:
    """The statement that waits for the lock, and ends the session of a holder that has stalled.

    idle_in_transaction_session_timeout would miss a replica that froze between preparing a
    statement and running it, or while it read a reply: PostgreSQL counts those as active.
    """
    key = zlib.crc32(schema.encode())
    return f"""DO $$ DECLARE usual text := current_setting('lock_timeout'); BEGIN
        SET LOCAL lock_timeout = {int(STALLED_SECONDS * 100)};
        LOOP BEGIN
            PERFORM pg_advisory_xact_lock({key});
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (0, {key}, 1) AND granted
                AND datname = current_database() AND wait_event_type = 'Client'
                AND state_change < clock_timestamp() - interval '{STALLED_SECONDS} seconds';
        END; END LOOP;
        PERFORM set_config('lock_timeout', usual, true);
        IF current_setting('synchronous_commit') = 'off' THEN
            SET LOCAL synchronous_commit = on; -- Nothing is acknowledged before it is durable.
        END IF;
    END $$"""
