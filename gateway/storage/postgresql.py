"""A store on PostgreSQL, reached directly or through a pooler.

A pooler may refuse or drop startup parameters, and give each transaction to another session. So
every transaction sets up what it needs, and no prepared statement has a name.

A writer takes what it needs in this order, so that no two can wait for each other:

1. In its process: its vault's turn, then a connection. The whole store's writer takes them all.
2. Its vault's lock. It comes first, so that waiting for a busy vault holds nobody else up.
3. The store's lock, which the vaults' writers share, and the whole store's writer has alone.
4. The audit chain's lock, only if it appends.
"""

import asyncio
import hashlib
import zlib
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import Connection, CursorResult, Executable, event, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from gateway.errors import CannotStart
from gateway.patches.asyncpg_sockets import connection_class_with
from gateway.storage import database
from gateway.storage.database import READER, WRITER, Database, Parameters
from gateway.storage.postgresql_url import MALFORMED, PostgresqlUrl

STALLED_SECONDS = 10.0
"""How long a replica may hold a writer's lock without a word, while another waits."""
VAULTS_AT_ONCE = 4
"""How many vaults one replica writes to at a time, each on one connection."""


class _Postgresql(Database):
    def __init__(self, reader: AsyncEngine, writer: AsyncEngine, schema: str) -> None:
        super().__init__(reader, writer, take_write_lock(schema))
        self._schema = schema
        self._vault_turns = WeakValueDictionary[str, asyncio.Lock]()
        self._free_connections = asyncio.Semaphore(VAULTS_AT_ONCE)
        take_chain_lock = _taking(_Lock(_key(schema, "audit chain")))

        @event.listens_for(writer.sync_engine, "before_execute")
        def wait_for_chain(connection: Connection, statement: object, *_: object) -> None:
            # A statement of its own, or the read would see the chain as it was before the wait.
            options = statement.get_execution_options() if isinstance(statement, Executable) else {}
            if "is_chain_end" in options:
                connection.exec_driver_sql(take_chain_lock)

    @asynccontextmanager
    async def write_vault(self, vault_id: str) -> AsyncIterator[AsyncConnection]:
        its_turn = self._vault_turns.setdefault(vault_id, asyncio.Lock())
        its_lock = _Lock(_key(self._schema, vault_id))
        async with self._holding(1, its_turn), self._writer.begin() as transaction:
            await transaction.exec_driver_sql(
                _taking(its_lock, _Lock(_store_key(self._schema), shared=True))
            )
            yield transaction

    @asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        # Waiting in PostgreSQL instead would take a slow writer of this process for a stalled one.
        async with self._holding(VAULTS_AT_ONCE):
            yield

    @asynccontextmanager
    async def _holding(
        self, connections: int, vault_turn: asyncio.Lock | None = None
    ) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            async with asyncio.timeout(database.PATIENCE_SECONDS):
                if vault_turn:
                    await held.enter_async_context(vault_turn)
                async with self._turn:  # One queue, so that nobody passes a writer that needs all.
                    for _ in range(connections):
                        await held.enter_async_context(self._free_connections)
            yield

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
    pool = {"pool_size": VAULTS_AT_ONCE, "pool_pre_ping": True}
    writer = _engine(server, schema, WRITER | pool)
    read_only = reader.execution_options(postgresql_readonly=True)
    return _Postgresql(read_only, writer, schema)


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
    """The statement that waits until it is the whole store's only writer."""
    return _taking(_Lock(_store_key(schema)))


@dataclass(frozen=True)
class _Lock:
    """An advisory lock. It ends with its transaction, so a pooler cannot pass it on."""

    key: int
    shared: bool = False


def _store_key(schema: str) -> int:
    """Every release takes this one to write, so that replicas of two releases take turns."""
    return zlib.crc32(schema.encode())


def _key(schema: str, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{schema}/{name}".encode()).digest()[:8]) >> 1


def _taking(*locks: _Lock) -> str:
    """The statement that waits for each lock in turn, and makes the commit wait for the disk."""
    return f"""DO $$ DECLARE usual text := current_setting('lock_timeout'); BEGIN
        SET LOCAL lock_timeout = {int(STALLED_SECONDS * 100)};
        {"".join(map(_waiting_for, locks))}
        PERFORM set_config('lock_timeout', usual, true);
        IF current_setting('synchronous_commit') = 'off' THEN
            SET LOCAL synchronous_commit = on; -- Nothing is acknowledged before it is durable.
        END IF;
    END $$"""


def _waiting_for(lock: _Lock) -> str:
    """The loop that waits for the lock, and ends the session of a holder that has stalled.

    idle_in_transaction_session_timeout would miss a replica that froze between preparing a
    statement and running it, or while it read a reply: PostgreSQL counts those as active.
    """
    high, low = divmod(lock.key, 2**32)
    return f"""LOOP BEGIN
            PERFORM pg_advisory_xact_lock{"_shared" if lock.shared else ""}({lock.key});
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_stat_clear_snapshot();
            PERFORM pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND (classid, objid, objsubid) = ({high}, {low}, 1)
                AND granted AND datname = current_database() AND wait_event_type = 'Client'
                AND state_change < clock_timestamp() - interval '{STALLED_SECONDS} seconds';
        END; END LOOP;"""
