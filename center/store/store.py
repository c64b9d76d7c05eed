import asyncio
import hmac
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from sqlalchemy import CursorResult, Executable, insert, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from center.errors import Corrupt, Locked, NotFound, RestartRequired, Unavailable, WrongPassword
from center.ports import Clock, Database, Hasher, Sql, VaultWriters
from center.store import tables
from center.store.keys import KEY_BYTES, VaultKeys, seal, unseal

logger = logging.getLogger(__name__)

_KEY_CONTEXT = b"memories/store-key/v1"
_LOCK_CHECK_SECONDS = 0.5
_LOCK_PATIENCE_SECONDS = 20

IS_DELETED = tables.vaults.c.name == tables.vaults.c.id
"""A deleted vault keeps a row for its former members' sake, with no keys and no name."""


class Store:
    """The database, and the keys to it while it is unlocked."""

    def __init__(self, database: Database, hasher: Hasher, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self._hasher = hasher
        self._key: bytes | None = None
        self._password: str | None = None
        self._vault_keys: dict[str, VaultKeys] = {}
        self._lock_checked_at = 0.0
        self._lock_changes = 0
        self._following = asyncio.Lock()
        self.restart_required = False
        self.erasure_pending = False
        """Whether the database's files may still hold something that has been erased."""
        self.on_lock: list[Callable[[], None]] = []
        """Each drops whatever it holds of the vaults' content."""
        self.on_vault_deleted: list[Callable[[], None]] = []
        """Each drops what it has cached of content, when a vault that was in use here is gone."""
        self.on_write_wait: list[Callable[[float], None]] = []
        """Each is told the seconds that a writer waited for its turn, even in vain. None raises."""

    @property
    def is_locked(self) -> bool:
        return self._key is None

    @property
    def key(self) -> bytes:
        if self._key is None:
            self._check_not_failed()
            raise Locked("The vaults are locked. The operator can unlock them.")
        return self._key

    @property
    def password(self) -> str:
        """The one that opens it now, with which a backup is verified."""
        return self._password or ""

    def derive_key(self, purpose: str) -> bytes:
        return hmac.digest(self.key, f"memories/{purpose}/v1".encode(), "sha256")

    def now(self) -> int:
        return int(self.clock())

    async def has_key(self) -> bool:
        """False until it is first opened."""
        return (await self.execute(select(tables.store.c.slot))).first() is not None

    async def open(self, password: str) -> None:
        """The first password that a store is opened with becomes its own."""
        async with self.write() as transaction:
            row = (await transaction.execute(select(tables.store))).first()
            if row is None:
                if await transaction.scalar(select(tables.vaults.c.id).limit(1)):
                    raise Corrupt("The store has vaults, but its key is gone. Restore a backup.")
                key = secrets.token_bytes(KEY_BYTES)
                wrapped = await self.wrap(key, password)
                await transaction.execute(insert(tables.store).values(slot=1, **wrapped))
        self._key = await self.unwrap(password) if row else key
        self._password = password

    def reopen_with(self, password: str) -> None:
        self._password = password

    def check_unlocked(self) -> None:
        _ = self.key

    async def require_unlocked(self) -> None:
        await self.follow_lock()
        self.check_unlocked()

    async def follow_lock(self) -> None:
        """Obey the flag in the database, which another replica may have set or cleared.

        It also drops the keys of vaults that another replica has deleted.
        """
        if self._knows_the_lock():
            return
        # Callers take turns, so a silent database would keep the last one waiting for them all.
        with storage_failures():
            async with asyncio.timeout(_LOCK_PATIENCE_SECONDS), self._following:
                if not self._knows_the_lock():
                    await self._read_the_lock()

    def locked_here(self) -> None:
        self._key = None
        self._lock_changes += 1
        self._vault_keys.clear()
        for forget in self.on_lock:
            forget()

    def unlocked_here(self, key: bytes) -> None:
        self._check_not_failed()
        self._key = key
        self._lock_changes += 1

    async def execute(
        self,
        statement: Executable,
        parameters: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    ) -> CursorResult[*tuple[Any, ...]]:
        """Read, outside any transaction."""
        with storage_failures():
            return await self.database.execute(statement, parameters)

    @asynccontextmanager
    async def write(self, vault_id: str | None = None) -> AsyncIterator[AsyncConnection]:
        """Open a transaction, as the only writer of that vault, or else of the whole store.

        A vault's writer may read anything, but changes only that vault's content and what is kept
        about it, and appends to the audit log. Access is changed by the whole store's writer, so
        it stands still for a vault's. Never open one transaction inside another.
        """
        if vault_id and isinstance(self.database, VaultWriters):
            turn = self.database.write_vault(vault_id)
        else:
            turn = self.database.write()
        asked_at = self.clock()
        with storage_failures():
            async with AsyncExitStack() as held:
                try:
                    transaction = await held.enter_async_context(turn)
                finally:
                    for report in self.on_write_wait:
                        report(max(0.0, self.clock() - asked_at))
                yield transaction

    async def erase_leftovers(self) -> bool:
        """Return whether the files are rid of what was erased. If not, call it again later."""
        was_pending, self.erasure_pending = self.erasure_pending, True
        try:
            await self.database.erase_leftovers()
        except OSError:
            self.erasure_pending = True  # An earlier call may have cleared it meanwhile.
            if not was_pending:
                logger.warning("erasure pending", exc_info=True)
            return False
        self.erasure_pending = False
        return True

    @asynccontextmanager
    async def write_access(self, *, locks: bool = True) -> AsyncIterator[AsyncConnection]:
        """A revocation that the disk lost must not leave its bearer at work, so this `locks`."""
        try:
            async with self.write() as transaction:
                self._check_not_failed()
                yield transaction
        except Unavailable as error:
            if locks and self.database.is_disk_failure(error.__cause__):
                self.restart_required = True
                self.locked_here()
            raise

    async def vault_keys(self, sql: Sql, vault_id: str) -> VaultKeys:
        if vault_id not in self._vault_keys:
            query = select(tables.vaults.c.wrapped_keys).where(tables.vaults.c.id == vault_id)
            wrapped = (await sql.execute(query)).scalar()
            if not wrapped:
                raise NotFound("There is no such vault.")
            self._vault_keys[vault_id] = VaultKeys.unwrap(self.key, vault_id, wrapped)
        return self._vault_keys[vault_id]

    async def deleted_vaults(self) -> set[str]:
        return set((await self.execute(select(tables.vaults.c.id).where(IS_DELETED))).scalars())

    def forget_vault(self, vault_id: str) -> None:
        if self._vault_keys.pop(vault_id, None):
            for forget in self.on_vault_deleted:
                forget()

    async def wrap(self, key: bytes, password: str) -> dict[str, object]:
        salt, hasher = secrets.token_bytes(16), self._hasher
        wrapping = await hasher.derive_key(password, salt, hasher.memory_kib, hasher.passes)
        return {
            "salt": salt,
            "memory_kib": hasher.memory_kib,
            "passes": hasher.passes,
            "wrapped_key": seal(wrapping, key, _KEY_CONTEXT),
        }

    async def unwrap(self, password: str) -> bytes:
        row = (await self.execute(select(tables.store))).one()
        wrapping = await self._hasher.derive_key(password, row.salt, row.memory_kib, row.passes)
        try:
            return unseal(wrapping, row.wrapped_key, _KEY_CONTEXT)
        except Corrupt:
            raise WrongPassword("That is not this store's vault password.") from None

    def _knows_the_lock(self) -> bool:
        age = self.clock() - self._lock_checked_at
        return self.restart_required or 0 <= age < _LOCK_CHECK_SECONDS

    async def _read_the_lock(self) -> None:
        now, changes = self.clock(), self._lock_changes
        locked = (await self.execute(select(tables.store.c.locked))).scalar()
        for vault_id in await self.deleted_vaults() if self._vault_keys else ():
            self.forget_vault(vault_id)
        key = None if locked else self._key or await self._reopened()
        # A lock or unlock in this process meanwhile is newer than what was read.
        if changes == self._lock_changes:
            self._lock_checked_at = now
            if key:
                self._key = key
            elif self._key:
                self.locked_here()

    async def _reopened(self) -> bytes | None:
        try:
            return await self.unwrap(self._password) if self._password else None
        except WrongPassword:
            logger.error("The vault password has changed. Update it here, and restart.")
            self._password = None
            return None

    def _check_not_failed(self) -> None:
        if self.restart_required:
            raise RestartRequired("The store's disk failed. Mend it, then restart the server.")


@contextmanager
def storage_failures() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, OSError) as error:
        raise Unavailable("The vault's storage failed. Try again later.") from error
