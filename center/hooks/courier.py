"""The steps of a delivery that touch the store: who wants it, may it go, and how it went."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from center.access import audit
from center.access.chain import Event
from center.hooks.allowlist import Allowlist
from center.hooks.creators import Creators
from center.hooks.hook import Hook, Hooks, Outcome
from center.hooks.outbox import RETRY_SECONDS, Delivery, Outbox, hooks_with_notices_due
from center.ports import Sql
from center.store.store import Store
from center.store.vaults import find_vault
from center.vault.storage import VaultStorage

logger = logging.getLogger(__name__)


class Courier:
    def __init__(self, store: Store, creators: Creators) -> None:
        self._store = store
        self._creators = creators

    async def hooks_of(self, vault: str) -> list[Hook]:
        return [
            stored.hook for stored in await Hooks(await self._storage(self._store, vault)).all()
        ]

    async def find(self, vault: str, hook_id: str) -> Hook | None:
        await self._store.require_unlocked()
        return await Hooks(await self._storage(self._store, vault)).find(hook_id)

    async def due(self) -> list[tuple[str, str]]:
        """List the hooks that have something to send, each after its vault."""
        if self._store.is_locked:
            return []
        return await hooks_with_notices_due(self._store, self._store.now())

    async def claim(self, vault: str, hook_id: str) -> Delivery | None:
        async with self.writing(vault) as storage:
            return await Outbox(storage).claim(hook_id, self._store.now())

    async def release(self, delivery: Delivery) -> None:
        """Give a claim back without counting a try. It needs no key, so it works when locked."""
        async with self._store.write(delivery.vault) as transaction:
            await delivery.put_back(transaction, delivery.tries, 0)

    async def settle(
        self, delivery: Delivery, detail: str, *, ok: bool = False, may_retry: bool = False
    ) -> None:
        """Record a try, and either remove the notice or set the time of its next."""
        tries, now = delivery.tries + 1, self._store.now()
        is_retried = may_retry and tries <= len(RETRY_SECONDS)
        if is_retried:
            detail += " It will be tried again."
        elif not ok:
            detail += f" Given up after {tries} tries." if tries > 1 else " Given up."
            logger.warning("Hook %s gave up on a notice. %s", delivery.hook, detail)
        async with self.writing(delivery.vault) as storage:
            if is_retried:
                await delivery.put_back(storage.sql, tries, now + RETRY_SECONDS[tries - 1])
            else:
                await delivery.remove(storage.sql)
            outcome = Outcome(now, ok, detail)
            await Hooks(storage).record(delivery.hook, outcome, times=0 if is_retried else 1)

    @asynccontextmanager
    async def writing(self, vault: str) -> AsyncIterator[VaultStorage]:
        async with self._store.write(vault) as transaction:
            yield await self._storage(transaction, vault)

    async def cleared(self, vault: str, hook_id: str) -> Hook | None:
        """Read a hook if it may still be called. One that may not is ended."""
        await self._store.require_unlocked()
        storage = await self._storage(self._store, vault)
        hook = await Hooks(storage).find(hook_id)
        if hook is None:
            return None
        if await self._reason_to_end(storage, hook):
            async with self.writing(vault) as storage:
                await self.end_lapsed(storage)
            return None
        return hook if self._creators.can_check(hook.creator) else None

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
        async with self.writing(vault) as storage:
            await Hooks(storage).record(hook_id, Outcome(self._store.now(), ok, detail), times)

    async def _reason_to_end(self, ledger: VaultStorage, hook: Hook) -> str | None:
        if await self._creators.has_lost_access(ledger.sql, hook.creator):
            return "its creator's access ended"
        return None if await Allowlist(ledger).find(hook.url) else "its URL is not allowed"

    async def _storage(self, sql: Sql, vault: str) -> VaultStorage:
        return VaultStorage(sql, vault, await self._store.vault_keys(sql, vault))
