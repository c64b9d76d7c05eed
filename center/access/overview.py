"""What a caller may learn about access: its own, a vault's, and the audit log."""

from dataclasses import dataclass

from center.access.audit import PAGE, AuditLog, Entries, Mentioned, NewestEntries
from center.access.chain import Head
from center.access.changes import AccessService
from center.access.devices import cards_needing_rotation, list_devices
from center.access.grants import Grants
from center.access.members import Member, Members
from center.access.messages import AuditFilter
from center.access.messages import Session as Session
from center.access.messages import VaultAccess as VaultAccess
from center.access.messages import VaultList as VaultList
from center.access.principal import Principal
from center.access.rights import Right
from center.store.vaults import list_vaults


@dataclass(frozen=True)
class Overview(AccessService):
    members: Members
    grants: Grants
    log: AuditLog

    async def session(self, by: Principal) -> Session:
        vault, rights = by.content_vault(), by.scope.rights
        await self.store.require_unlocked()
        await self.bearers.recheck(self.store, by)
        return Session(
            by.subject,
            vault.name,
            vault.id,
            by.scope,
            by.role,
            by.expiry,
            can_read=Right.READ in rights,
            can_write=Right.WRITE in rights,
            can_delete=Right.DELETE in rights,
            server_readable=True,
        ).behind(by.fence)

    async def vaults(self, by: Principal) -> VaultList:
        return VaultList([by.vault] if by.vault else await list_vaults(self.store))

    async def access(self, by: Principal, named_vault: str) -> VaultAccess:
        by.require_manager()
        vault = await self.vault_in_view(by, named_vault) or by.content_vault()
        return VaultAccess(
            vault.name,
            vault.id,
            await self.members.of_vault(vault),
            [Member.of(static) for static in self.bearers.statics if static.vault == vault],
            (await self.grants.find(by, vault.id)).grants,
            await list_devices(self.store, vault, self.store.now()),
            await cards_needing_rotation(self.store, vault),
        )

    async def audit(
        self,
        by: Principal,
        named_vault: str | None = None,
        after: int = 0,
        limit: int = PAGE,
        wanted: AuditFilter | None = None,
    ) -> Entries:
        by.require_manager()
        return await self.log.page(await self.vault_in_view(by, named_vault), after, limit, wanted)

    async def newest_audit(
        self, by: Principal, wanted: AuditFilter, before: int | None, limit: int
    ) -> NewestEntries:
        by.require_manager()
        await self.bearers.recheck(self.store, by)
        return await self.log.newest(by.content_vault(), wanted, before, limit)

    async def mentioned_in_audit(self, by: Principal) -> Mentioned:
        by.require_manager()
        await self.bearers.recheck(self.store, by)
        return await self.log.mentioned(by.content_vault())

    async def audit_head(self, by: Principal) -> Head:
        by.require_manager()
        await self.bearers.recheck(self.store, by)
        return await self.log.head()
