"""The one door to content. Every transport is an adapter over `Dispatcher.run`."""

from collections.abc import Iterable
from typing import Any

from center.access.bearers import Bearers
from center.access.caller import Caller
from center.errors import Forbidden
from center.ports import Sql
from center.store.store import Store, storage_failures
from center.vault.ledger import Ledger
from center.vault.operation import Operation, Result
from center.vault.vault import Vault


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

    async def run(self, caller: Caller, operation: Operation[Result]) -> Result:
        """A write has been committed by the time this returns."""
        if type(operation) not in self._operations:
            raise Forbidden("That is not a vault operation.")
        await self._store.require_unlocked()
        if operation.writes():
            async with self._store.write() as transaction:
                return await self._run(transaction, caller, operation)
        try:
            with storage_failures():
                return await self._run(self._store.database, caller, operation)
        finally:
            # A read that a lock overtook may have cached content again, and must deliver none.
            if self._store.is_locked:
                self._store.locked_here()
                self._store.check_unlocked()

    async def _run(self, sql: Sql, caller: Caller, operation: Operation[Result]) -> Result:
        if caller.principal:
            await self._bearers.recheck(sql, caller.principal)
        keys = await self._store.vault_keys(sql, caller.vault)
        if operation.needs not in caller.rights:
            raise Forbidden(f"`{operation.op()}` needs {operation.needs.describe()} rights.")
        ledger = Ledger(sql, caller.vault, keys)
        return await operation.run(Vault(ledger, caller, self._store.now(), self._services))
