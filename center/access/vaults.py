"""Creating, renaming and deleting vaults: for the operator, and for the gateway's owner."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from sqlalchemy import func, select, update

from center.access.bearers import MEMBERS, member_principal
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.devices import ACTIVE
from center.access.grants import revoke_grants
from center.access.members import Member, Members
from center.access.messages import DeletedVault, VaultSummary
from center.access.principal import Principal
from center.errors import Conflict, Forbidden, Invalid, NotFound
from center.ports import Sql
from center.store import clearing, tables
from center.store.counting import live_assets
from center.store.tables import devices, grants, members
from center.store.vaults import (
    DEFAULT,
    VaultName,
    check_name,
    create_vault,
    find_vault,
    is_an_accounts,
)

_BATCHES_BEFORE_REPLYING = 60  # The sweep clears the rest, so that no caller times out.


@dataclass(frozen=True)
class Vaults(AccessService):
    members: Members
    listeners: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """Each is called once a vault has been renamed or deleted."""

    async def create(self, by: Principal, name: str) -> VaultName:
        _require_keeper(by)
        async with self.change(by, issues=True) as change:
            vault = await create_vault(self.store, change.sql, await _free(change.sql, name))
            await change.record(Event("vault.create", vault=vault.name, object=vault.id))
            return vault

    async def summary(self, by: Principal, named: str) -> VaultSummary:
        """Count what a vault holds. It decrypts nothing, so it works while locked."""
        vault, sql = await _managed(self.store, by, named), self.store
        kinds = (await live_assets(sql, tables.vaults.c.id == vault.id))[vault.id]
        joined = members.c.vault == vault.id, members.c.token_hash.is_not(None)
        paired = devices.c.vault == vault.id, ACTIVE
        others = select(
            tables.vaults.c.sequence,
            tables.vaults.c.stored_bytes,
            select(func.count()).where(*joined).scalar_subquery(),
            select(func.count()).where(*paired).scalar_subquery(),
        ).where(tables.vaults.c.id == vault.id)
        rest = (await sql.execute(others, {"now": self.store.now()})).one()
        counts = [kinds[kind] for kind in ("memory", "card", "file", "credential")]
        return VaultSummary(vault.id, vault.name, *counts, *rest)

    async def rename(self, by: Principal, named: str, new_name: str) -> VaultName:
        """Whatever has access holds the vault's id, and so keeps it."""
        async with self.change(by, issues=True) as change:
            old = await _managed(change.sql, by, named)
            if check_name(new_name) == old.name:
                return old
            self.check_changeable(old)
            new = VaultName(old.id, await _free(change.sql, new_name))
            if new.name == DEFAULT:
                raise Conflict("The name default is kept for the vault used when none is named.")
            event = Event("vault.rename", subject=new.name, vault=old.name, object=old.id)
            await change.record(event)
            its_row = update(tables.vaults).where(tables.vaults.c.id == old.id)
            await change.sql.execute(its_row.values(name=new.name))
        await self._tell_listeners()
        return new

    async def delete(self, by: Principal, named: str, confirmed_name: str) -> DeletedVault:
        """One short transaction ends all access and destroys the keys. The rest can be resumed."""
        async with self.change(by, issues=True) as change:
            vault = await _managed(change.sql, by, named)
            self.check_changeable(vault)
            if confirmed_name.strip().lower() != vault.name:
                raise Invalid("To delete this vault, confirm its name: {name}", name=vault.name)
            await self._remove_members(change, vault)
            await revoke_grants(change, grants.c.vault == vault.id, "its vault was deleted")
            await change.record(Event("vault.delete", vault=vault.name, object=vault.id))
            await clearing.clear_access(change.sql, vault.id)
        self.store.forget_vault(vault.id)
        await self._tell_listeners()
        is_cleared = await clearing.clear_content(self.store, vault.id, _BATCHES_BEFORE_REPLYING)
        is_erased = await self.store.erase_leftovers() and is_cleared
        return DeletedVault(vault.id, vault.name, erasure_pending=not is_erased)

    def check_changeable(self, vault: VaultName) -> None:
        """Refuse a vault that the configuration finds by its name."""
        if vault.name == DEFAULT:
            raise Conflict(
                "The default vault is the one used when none is named, so it cannot be renamed "
                "or deleted."
            )
        if any(static.content_vault().id == vault.id for static in self.bearers.statics):
            raise Conflict(
                "A token in MEMORIES_CENTER_GRANTS names this vault. To rename or delete the "
                "vault, remove that token and restart the server first."
            )

    async def sweep(self) -> None:
        for vault_id in await clearing.uncleared(self.store):
            await clearing.clear_content(self.store, vault_id)
            await self.store.erase_leftovers()

    async def _remove_members(self, change: Change, vault: VaultName) -> None:
        its = members.c.vault == vault.id
        for row in (await change.sql.execute(MEMBERS.where(its).order_by(members.c.id))).all():
            await self.members.end(change, Member.of(member_principal(row)))
        await change.sql.execute(update(members).where(its).values(fence=None))  # Names projects.

    async def _tell_listeners(self) -> None:
        for listener in self.listeners:
            await listener()


def _require_keeper(by: Principal) -> None:
    if by.kind not in ("operator", "owner"):
        raise Forbidden("Only the server's owner and the operator's admin token manage vaults.")


async def _managed(sql: Sql, by: Principal, named: str) -> VaultName:
    _require_keeper(by)
    vault = await find_vault(sql, named)
    if vault is None or (by.kind == "owner" and await is_an_accounts(sql, vault.id)):
        raise NotFound("There is no vault {named}.", named=named)
    return vault


async def _free(sql: Sql, name: str) -> str:
    name = check_name(name)
    if await find_vault(sql, name):
        raise Conflict("There is a vault {name} already. Choose another name.", name=name)
    return name
