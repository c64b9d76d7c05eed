"""The steps of a delivery that touch the store: who wants it, may it go, and how it went."""

from center.access import audit
from center.access.chain import Event
from center.hooks.allowlist import Allowlist
from center.hooks.creators import Creators
from center.hooks.hook import Hook, Hooks, Outcome
from center.ports import Sql
from center.store.store import Store
from center.store.vaults import find_vault
from center.vault.storage import VaultStorage


class Courier:
    def __init__(self, store: Store, creators: Creators) -> None:
        self._store = store
        self._creators = creators

    async def hooks_of(self, vault: str) -> list[Hook]:
        return [
            stored.hook for stored in await Hooks(await self._storage(self._store, vault)).all()
        ]

    async def cleared(self, vault: str, hook_id: str) -> Hook | None:
        """Read a hook if it may still be called. One that may not is ended."""
        await self._store.require_unlocked()
        storage = await self._storage(self._store, vault)
        hook = await Hooks(storage).find(hook_id)
        if hook is None:
            return None
        if await self._reason_to_end(storage, hook):
            async with self._store.write() as transaction:
                await self.end_lapsed(await self._storage(transaction, vault))
            return None
        if not self._creators.can_check(hook.creator):
            await self.record(vault, hook_id, "Not sent: this server cannot check connections.")
            return None
        return hook

    async def end_lapsed(self, ledger: VaultStorage) -> None:
        """Remove and audit the hooks whose creator or URL lost access. Needs a transaction."""
        for stored in await Hooks(ledger).all():
            hook = stored.hook
            if reason := await self._reason_to_end(ledger, hook):
                await Hooks(ledger).remove(hook.id)
                vault = await find_vault(ledger.sql, ledger.vault)
                event = Event(
                    "hook.end",
                    hook.creator.author.subject,
                    vault=vault.name if vault else None,
                    reason=reason,
                    object=hook.id,
                )
                await audit.append(ledger.sql, self._store.now(), event, None)

    async def record(
        self, vault: str, hook_id: str, detail: str, *, ok: bool = False, times: int = 1
    ) -> None:
        async with self._store.write() as transaction:
            hooks = Hooks(await self._storage(transaction, vault))
            await hooks.record(hook_id, Outcome(self._store.now(), ok, detail), times)

    async def _reason_to_end(self, ledger: VaultStorage, hook: Hook) -> str | None:
        if await self._creators.has_lost_access(ledger.sql, hook.creator):
            return "its creator's access ended"
        return None if await Allowlist(ledger).find(hook.url) else "its URL is not allowed"

    async def _storage(self, sql: Sql, vault: str) -> VaultStorage:
        return VaultStorage(sql, vault, await self._store.vault_keys(sql, vault))
