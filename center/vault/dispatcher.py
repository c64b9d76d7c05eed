"""The one door to content. Every transport is an adapter over `Dispatcher.run`."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from msgspec import structs

from center.access.bearers import Bearers
from center.access.caller import Caller
from center.access.fence import Fence, tightest
from center.errors import CenterError, Forbidden
from center.ports import Sql
from center.projects.registry import renamed
from center.store.erasure import Erasure
from center.store.store import Store, storage_failures
from center.vault.ledger import Ledger
from center.vault.operation import Operation, Result
from center.vault.turns import Turns
from center.vault.vault import AssetEvent, Vault


class Dispatcher:
    def __init__(
        self,
        store: Store,
        bearers: Bearers,
        operations: Iterable[type[Operation[Any]]],
        services: Iterable[object],
    ) -> None:
        self._store = store
        self._bearers = bearers
        self._operations = frozenset(operations)
        self._services = {type(service): service for service in services}
        self.before_commit: list[Callable[[Vault], Awaitable[None]]] = []
        """Each adds to a write's transaction, once the operation has run."""
        self.listeners: list[Callable[[str, Sequence[AssetEvent]], None]] = []
        """Each is told a vault's id and what happened in it. It must neither wait nor raise."""

    async def run(self, caller: Caller, operation: Operation[Result]) -> Result:
        """Check the caller, then run the operation. A write is committed when this returns."""
        if type(operation) not in self._operations:
            raise Forbidden("That is not a vault operation.")
        await self._store.require_unlocked()
        if operation.writes():
            result = await self._write(caller, operation)
            if type(operation).after_commit is not Operation.after_commit:
                with suppress(CenterError):  # The write stands, so it must be acknowledged.
                    return await self._read(
                        caller, operation, lambda vault: operation.after_commit(vault, result)
                    )
            return result
        return await self._read(caller, operation, operation.run)

    async def _read(
        self, caller: Caller, operation: Operation[Any], read: Callable[[Vault], Awaitable[Result]]
    ) -> Result:
        try:
            with storage_failures():
                return await read(await self._open(self._store.database, caller, operation))
        finally:
            # A read that a lock overtook may have cached content again, and must deliver none.
            if self._store.is_locked:
                self._store.locked_here()
                self._store.check_unlocked()

    async def _write(self, caller: Caller, operation: Operation[Result]) -> Result:
        if operation.in_steps:
            admit = partial(self._open, caller=caller, operation=operation)
            turns = Turns(self._store, caller.vault, operation, admit, self._finish, self._announce)
            vault, result = await turns.run()
        else:
            async with self._store.write(caller.vault) as transaction:
                vault = await self._open(transaction, caller, operation)
                result = await operation.run(vault)
                await self._finish(vault)
            self._announce(vault)
        if vault.has_erased and not await self._store.erase_leftovers():
            # The result of an operation that erases is an `Erasure`.
            return cast(Result, structs.replace(cast(Erasure, result), erasure_pending=True))
        return result

    async def _finish(self, vault: Vault) -> None:
        for finish in self.before_commit:
            await finish(vault)

    def _announce(self, vault: Vault) -> None:
        for listener in self.listeners if vault.events else ():
            listener(vault.caller.vault, tuple(vault.events))

    async def _open(self, sql: Sql, caller: Caller, operation: Operation[Any]) -> Vault:
        if caller.principal:
            await self._bearers.recheck(sql, caller.principal)
        ledger = Ledger(sql, caller.vault, await self._store.vault_keys(sql, caller.vault))
        if caller.fence or (caller.principal and caller.principal.fence):
            caller = replace(caller, fence=await self._fence_now(ledger, caller))
        vault = Vault(ledger, caller, self._store.now(), self._services)
        operation.check_caller(vault)
        return vault

    async def _fence_now(self, ledger: Ledger, caller: Caller) -> Fence | None:
        """Combine the caller's fence with their principal's. One may be older than a rename."""
        combined, principals = None, caller.principal.fence if caller.principal else None
        for fence in dict.fromkeys((caller.fence, principals)):
            if fence:
                names = await renamed(ledger, fence.projects)
                fence = Fence(tuple(dict.fromkeys(names)), fence.general)
            combined = tightest(combined, fence)
        return combined
