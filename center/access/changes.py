"""An access change: one transaction, with its author checked again and its audit entries in it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from center.access.bearers import Bearers
from center.access.principal import Principal
from center.access.transaction import Change
from center.errors import NotFound
from center.store.store import Store
from center.store.vaults import VaultName, find_vault, is_an_accounts

__all__ = ["AccessService", "Change"]


@dataclass(frozen=True)
class AccessService:
    store: Store
    bearers: Bearers

    @asynccontextmanager
    async def change(self, by: Principal | None, *, issues: bool = False) -> AsyncIterator[Change]:
        """Open the transaction of an access change, and check its author again.

        One that `issues` access is refused while locked. Taking access away never is.
        If the disk fails, every vault locks, unless the change is nobody's or an account's:
        someone who merely registered must not be able to shut everyone else out.
        """
        if issues:
            await self.store.require_unlocked()
        locks = by is not None and not (by.vault and await is_an_accounts(self.store, by.vault.id))
        async with self.store.write_access(locks=locks) as transaction:
            if issues:
                self.store.check_unlocked()
            if by:
                await self.bearers.recheck(transaction, by)
            yield Change(transaction, by, self.store.now(), self.bearers.on_revoke)

    async def vault_in_view(self, by: Principal, named: str | None) -> VaultName | None:
        """The vault that a listing is about. None, for the operator only, means every vault."""
        await self.bearers.recheck(self.store, by)
        if by.vault:
            return by.content_vault(named)
        vault = None if named is None else await find_vault(self.store, named)
        if named is not None and vault is None:
            raise NotFound("There is no vault {named}.", named=named)
        return vault
