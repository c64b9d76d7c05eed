"""What the local owner does to an endpoint, besides using its content."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from center import wire
from center.access.chain import Event
from center.access.changes import Change
from center.access.grants import (
    GrantList,
    IssuedGrant,
    NewGrant,
    Revoked,
    Terms,
    create_grant,
    revoke_grants,
)
from center.access.principal import Principal
from center.access.scopes import Scope
from center.access.tickets import Claims, Kind, verify_ticket
from center.endpoint.config import FILE_NAME, Config
from center.endpoint.local import OWNER, LocalVault
from center.endpoint.messages import EndpointStatus, Intent
from center.endpoint.modes import Action, check_allowed
from center.endpoint.spending import check_unspent, spend
from center.errors import Conflict, NotFound
from center.store import tables, vaults

_TICKET_KINDS: dict[Action, Kind] = {
    "center enroll": "bootstrap",
    "center import-grant": "mcp_grant",
    "center unlock --ticket": "unlock",
}
_CREATING: tuple[Action, ...] = ("init", "restore", "center enroll")


@dataclass(frozen=True)
class Owner:
    config: Config
    local: LocalVault | None
    """The local vault, or None with a SaaS Center."""

    async def status(self) -> EndpointStatus:
        if (local := self.local) is None:
            return EndpointStatus(self.config.mode, self.config.centers)
        await local.lock_if_idle()
        elevated_until = local.elevated_until
        return EndpointStatus(
            self.config.mode,
            self.config.centers,
            initialized=await local.exists(),
            locked=local.is_locked,
            elevated=elevated_until is not None,
            elevated_until=elevated_until,
            vaults=[vault.name for vault in await vaults.list_vaults(local.store)],
            erasure_pending=local.store.erasure_pending,
        )

    async def admit(self, intent: Intent) -> LocalVault:
        """Run every check of an action that needs no password, and return the local vault."""
        check_allowed(self.config, intent.action)
        assert self.local  # noqa: S101 (a SaaS Center refuses every action)
        if intent.action in _TICKET_KINDS:
            await check_unspent(self.local.store, self._claims(self.local, intent))
        if intent.action not in _CREATING:
            await self.require_vault(self.local)
        elif await self.local.exists():
            raise Conflict("This endpoint already has a vault. `memories unlock` opens it.")
        return self.local

    async def require_vault(self, local: LocalVault) -> None:
        if local.is_locked and not await local.exists():
            command = "center enroll --ticket" if self.config.centers else "init"
            raise NotFound(
                "This endpoint has no vault yet. Run `memories {command}`.", command=command
            )

    async def init(self, password: str) -> None:
        async with self._turn(Intent("init")) as local:
            await local.create(password)

    async def restore(self, backup: Path, password: str) -> None:
        async with self._turn(Intent("restore")) as local:
            await local.restore(backup, password)

    async def enroll(self, ticket: str, password: str) -> None:
        intent = Intent("center enroll", ticket)
        async with self._turn(intent) as local:
            claims = self._claims(local, intent)
            await local.create(password)
            async with local.grants.change(OWNER) as change:
                await spend(change, claims)
                by = _issuer(self.config, claims.iss)
                await change.record(
                    Event("device.enroll", subject=claims.device_name, issued_by=by)
                )

    async def unlock(self, password: str, ticket: str | None = None) -> None:
        intent = Intent("unlock") if ticket is None else Intent("center unlock --ticket", ticket)
        async with self._turn(intent) as local:
            await local.unlock(password)

    async def lock(self) -> None:
        async with self._turn(Intent("lock")) as local:
            await local.lock()

    async def sudo(self, password: str) -> None:
        async with self._turn(Intent("sudo")) as local:
            await local.elevate(password)

    async def end_sudo(self) -> None:
        async with self._turn(Intent("sudo")) as local:
            local.end_elevation()

    async def rekey(self, password: str, new_password: str) -> None:
        async with self._turn(Intent("rekey")) as local:
            await local.rekey(password, new_password)

    async def grant(self, wanted: NewGrant) -> IssuedGrant:
        """Issue a grant. It needs no sudo, since a grant reaches nothing that sudo guards."""
        local = await self.admit(Intent("mcp grant"))
        async with (await local.use()).grants.change(OWNER, issues=True) as change:
            return await _issue(local, change, OWNER, wanted)

    async def import_grant(self, ticket: str) -> IssuedGrant:
        intent = Intent("center import-grant", ticket)
        local = await self.admit(intent)
        claims = self._claims(local, intent)
        terms = {"vault": claims.vault, "scope": claims.scope, "minutes": claims.minutes}
        wanted = wire.convert({name: v for name, v in terms.items() if v is not None}, NewGrant)
        async with (await local.use()).grants.change(OWNER, issues=True) as change:
            await spend(change, claims)
            by = replace(OWNER, subject=_issuer(self.config, claims.iss))
            return await _issue(local, change, by, wanted)

    async def grants(self) -> GrantList:
        return await (await self.admit(Intent("mcp list"))).grants.find(OWNER)

    async def revoke(self, grant_id: str) -> Revoked:
        return await (await self.admit(Intent("mcp revoke"))).grants.revoke(OWNER, grant_id)

    @asynccontextmanager
    async def _turn(self, intent: Intent) -> AsyncIterator[LocalVault]:
        local = await self.admit(intent)
        await local.lock_if_idle()
        async with local.turn:
            yield await self.admit(intent)  # Whoever had the turn may have created the vault.

    def _claims(self, local: LocalVault, intent: Intent) -> Claims:
        kind = _TICKET_KINDS[intent.action]
        return verify_ticket(intent.ticket, self.config.public_keys, kind, local.store.now())


async def _issue(local: LocalVault, change: Change, by: Principal, wanted: NewGrant) -> IssuedGrant:
    """Create a grant with no grantee, so that its writes never pass for the owner's."""
    scope = Scope.parse(wanted.scope, wanted.write)
    named = vaults.DEFAULT if wanted.vault is None else wanted.vault
    vault = await vaults.ensure_vault(local.store, change.sql, named)
    expiry = change.now + wanted.minutes * 60
    return await create_grant(change, Terms(by, None, vault, scope, expiry))


async def revoke_untrusted_grants(config: Config, local: LocalVault) -> None:
    """Revoke the grants whose issuer the configuration no longer trusts."""
    trusted = [_issuer(config, center.id) for center in config.centers] or [OWNER.subject]
    async with local.grants.change(None) as change:
        await revoke_grants(
            change, tables.grants.c.issued_by.not_in(trusted), f"{FILE_NAME} changed"
        )


def _issuer(config: Config, center_id: str) -> str:
    """Name an issuer by its id and the start of its key, so that a new key is a new issuer."""
    return f"center:{center_id}:{config.public_keys[center_id][:8]}"
