"""Checks the signatures and keys in a store that no server has open. It needs the secrets."""

import time
from dataclasses import dataclass

from center.access.audit import AuditLog
from center.errors import Corrupt
from center.history.verifying import verify
from center.store.store import Store
from center.store.vaults import list_vaults
from center.vault.ledger import Ledger
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.storage.schema import CENTER
from gateway.storage.stores import open_store
from gateway.wiring.oauth_state import open_oauth_state

_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class VerifiedCenter:
    vaults: int
    signatures: int
    audit_entries: int


async def verify_center(settings: Settings) -> VerifiedCenter:
    """Check each revision's signature and the audit chain. Raises `Corrupt` or `WrongPassword`."""
    async with open_store(settings, CENTER) as database:
        store = Store(database, Hasher(), time.time)
        await store.open(settings.memories_center_vault_password)
        vaults, signatures, problems = await list_vaults(store), 0, []
        for vault in vaults:
            found = await verify(Ledger(store, vault.id, await store.vault_keys(store, vault.id)))
            signatures += found.revisions
            for each in found.problems:
                asset = f", asset {each.asset}" if each.asset else ""
                problems.append(f"Vault {vault.name}{asset}: {each.problem}")
        if problems:
            raise Corrupt("{reason}", reason="\n".join(problems[:_PROBLEMS_SHOWN]))
        return VerifiedCenter(len(vaults), signatures, (await AuditLog(store).verify()).sequence)


async def verify_signing_keys(settings: Settings) -> int:
    """Check that the OAuth signing keys decrypt, and count them. Raises `WrongSecret`."""
    async with open_oauth_state(settings) as oauth:
        return len(await oauth.keys.valid())
