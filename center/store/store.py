import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from sqlalchemy import insert, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from center.errors import Corrupt, Locked, NotFound, Unavailable, WrongPassword
from center.ports import Clock, Database, Hasher, Sql
from center.store import tables
from center.store.keys import KEY_BYTES, VaultKeys, seal, unseal

_KEY_CONTEXT = b"memories/store-key/v1"


class Store:
    """The database, and the keys to it while it is unlocked."""

    def __init__(self, database: Database, hasher: Hasher, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self._hasher = hasher
        self._key: bytes | None = None
        self._vault_keys: dict[str, VaultKeys] = {}

    @property
    def key(self) -> bytes:
        if self._key is None:
            raise Locked("The vaults are locked. The operator can unlock them.")
        return self._key

    def now(self) -> int:
        return int(self.clock())

    async def open(self, password: str) -> None:
        """The first password that a store is opened with becomes its own."""
        async with self.write() as transaction:
            row = (await transaction.execute(select(tables.store))).first()
            if row is None:
                if await transaction.scalar(select(tables.vaults.c.id).limit(1)):
                    raise Corrupt("The store has vaults, but its key is gone. Restore a backup.")
                key = secrets.token_bytes(KEY_BYTES)
                wrapped = await self._wrap(key, password)
                await transaction.execute(insert(tables.store).values(slot=1, **wrapped))
        self._key = await self._unwrap(password) if row else key

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        with storage_failures():
            async with self.database.write() as transaction:
                yield transaction

    async def vault_keys(self, sql: Sql, vault_id: str) -> VaultKeys:
        if vault_id not in self._vault_keys:
            query = select(tables.vaults.c.wrapped_keys).where(tables.vaults.c.id == vault_id)
            wrapped = (await sql.execute(query)).scalar()
            if wrapped is None:
                raise NotFound("There is no such vault.")
            self._vault_keys[vault_id] = VaultKeys.unwrap(self.key, vault_id, wrapped)
        return self._vault_keys[vault_id]

    async def _wrap(self, key: bytes, password: str) -> dict[str, object]:
        salt, hasher = secrets.token_bytes(16), self._hasher
        wrapping = await hasher.derive_key(password, salt, hasher.memory_kib, hasher.passes)
        return {
            "salt": salt,
            "memory_kib": hasher.memory_kib,
            "passes": hasher.passes,
            "wrapped_key": seal(wrapping, key, _KEY_CONTEXT),
        }

    async def _unwrap(self, password: str) -> bytes:
        row = (await self.database.execute(select(tables.store))).one()
        wrapping = await self._hasher.derive_key(password, row.salt, row.memory_kib, row.passes)
        try:
            return unseal(wrapping, row.wrapped_key, _KEY_CONTEXT)
        except Corrupt:
            raise WrongPassword("That is not this store's vault password.") from None


@contextmanager
def storage_failures() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, OSError) as error:
        raise Unavailable("The vault's storage failed. Try again later.") from error
