"""The local vault's life: created, unlocked, elevated, and locked again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from center.access.audit import AuditLog
from center.access.bearers import Bearers
from center.access.chain import Event
from center.access.grants import Grants, revoke_grants
from center.access.locking import Locking, Rekey, Unlock
from center.access.principal import Principal
from center.access.scopes import Role, Scope
from center.center import Center
from center.errors import Corrupt, Invalid, Locked, WrongPassword
from center.store import tables, vaults
from center.store.store import Store
from center.store.vaults import VaultName

IDLE_SECONDS = 15 * 60
ELEVATION_SECONDS = 5 * 60
MIN_PASSWORD_LENGTH = 12

OWNER = Principal("operator", "local-owner", None, Scope.ALLOW_ALL, Role.OWNER)
"""Whoever can open the socket and brings no bearer."""

Restorer = Callable[[Path, Callable[[Store], Awaitable[None]]], Awaitable[None]]
"""Unpacks a backup, has the callback prepare that copy, and only then fills the store from it."""


class LocalVault:
    """The daemon's vault and its lock. No password is kept, so only the owner can unlock it."""

    def __init__(self, store: Store, build: Callable[[Store], Center], restorer: Restorer) -> None:
        self.store = store
        self.grants = Grants(store, Bearers(store, ""))
        self._locking = Locking(store, self.grants.bearers)
        self._build = build
        self._restorer = restorer
        self._center: Center | None = None
        self._used_at = 0.0
        self._elevated_at: int | None = None
        self.turn = asyncio.Lock()
        """Held by whoever creates, restores, unlocks or locks it."""

    @property
    def is_locked(self) -> bool:
        return self._center is None or self.store.is_locked

    @property
    def elevated_until(self) -> int | None:
        if self._elevated_at is None or self._has_passed(ELEVATION_SECONDS, self._elevated_at):
            self.end_elevation()
            return None
        return self._elevated_at + ELEVATION_SECONDS

    async def exists(self) -> bool:
        return await self.store.has_key()

    async def create(self, password: str) -> None:
        await self.store.open(_long_enough(password))
        self.store.reopen_with("")
        await self._start()
        await self.vault_named(vaults.DEFAULT)

    async def restore(self, backup: Path, password: str) -> None:
        async def prepare(copy: Store) -> None:
            if not await copy.has_key():
                raise Invalid("{backup} holds no vault.", backup=backup)
            with _password_of("backup"):
                await copy.open(password)
            await AuditLog(copy).verify()
            async with Grants(copy, Bearers(copy, "")).change(OWNER) as change:
                # Any of them may have been revoked since the backup was made.
                await revoke_grants(change, tables.grants.c.id.is_not(None), "restored")
                await change.sql.execute(tables.store.update().values(unlock_not_before=0))
                await change.record(Event("store.restore"))

        await self._restorer(backup, prepare)
        await self.unlock(password)

    async def unlock(self, password: str) -> None:
        with _password_of("device"):
            await self._locking.unlock(OWNER, Unlock(password))
        await self._start()

    async def rekey(self, password: str, new_password: str) -> None:
        try:
            with _password_of("device"):
                await self._locking.rekey(OWNER, Rekey(password, _long_enough(new_password)))
        finally:
            # A server's store keeps the new password, and may have opened itself with it.
            self.store.reopen_with("")
            if self._center is None:
                self.store.locked_here()

    async def elevate(self, password: str) -> None:
        await self.unlock(password)
        async with self.grants.change(OWNER) as change:
            await change.record(Event("session.elevate", expiry=change.now + ELEVATION_SECONDS))
        self._elevated_at = change.now

    def end_elevation(self) -> None:
        self._elevated_at = None

    async def lock(self) -> None:
        """Lock the vault. The keys are dropped first, so a failing disk cannot prevent it."""
        if self._center:
            await self.close()
            await self._locking.lock(OWNER)

    async def lock_if_idle(self) -> None:
        if self._is_idle():
            async with self.turn:
                if self._is_idle():
                    await self.lock()

    async def use(self) -> Center:
        """Return the unlocked Center and restart the idle timer. All use of content starts here."""
        await self.lock_if_idle()
        if self._center is None:
            raise Locked("The local vault is locked. Run `memories unlock`.")
        self._used_at = self.store.clock()
        return self._center

    async def vault_named(self, name: str) -> VaultName:
        if found := await vaults.find_vault(self.store, name):
            return found
        async with self.store.write() as transaction:
            return await vaults.ensure_vault(self.store, transaction, name)

    async def sweep(self) -> None:
        if self._center:
            await self._center.sweep()
        else:
            await self.store.erase_leftovers()  # It needs no key, so it need not await an unlock.

    async def close(self) -> None:
        center, self._center = self._center, None
        self.end_elevation()
        self.store.locked_here()
        self.store.on_lock.clear()
        if center:
            await center.close()

    async def _start(self) -> None:
        self._used_at = self.store.clock()
        if self._center:
            return
        try:
            center = self._build(self.store)
            await center.start()
        except BaseException as error:
            await self.close()
            if isinstance(error, Corrupt):
                raise Corrupt("{reason} Restore a backup in a new home.", reason=error) from None
            raise
        self._center = center

    def _is_idle(self) -> bool:
        return self._center is not None and self._has_passed(IDLE_SECONDS, self._used_at)

    def _has_passed(self, seconds: int, since: float) -> bool:
        """Say whether the clock moved `seconds` either way: setting it back prolongs nothing."""
        return abs(self.store.clock() - since) >= seconds


def _long_enough(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise Invalid(
            "A device password has at least {minimum} characters.", minimum=MIN_PASSWORD_LENGTH
        )
    return password


@contextmanager
def _password_of(what: str) -> Iterator[None]:
    try:
        yield
    except WrongPassword:
        raise WrongPassword("That is not this {what}'s password.", what=what) from None
