"""Runs a long operation as several transactions, so that other writers get their turns."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Generic

import msgspec
from sqlalchemy import CursorResult, Executable

from center.errors import CenterError, Conflict, NotFound
from center.ports import Sql
from center.store.step_size import STEP_SECONDS
from center.store.store import Store, storage_failures
from center.vault.operation import Operation, Result
from center.vault.steps import Steps
from center.vault.unfinished import Unfinished, UnfinishedLog
from center.vault.vault import Vault

_KEPT_SECONDS = 30 * 86400


class Turns(Steps, Generic[Result]):
    """One run of one operation. It is also that run's `Sql`: whichever transaction is open."""

    def __init__(
        self,
        store: Store,
        vault_id: str,
        operation: Operation[Result],
        admit: Callable[[Sql], Awaitable[Vault]],
        finish: Callable[[Vault], Awaitable[None]],
        announce: Callable[[Vault], None],
    ) -> None:
        """`admit` checks the caller before a step, `finish` ends it, and `announce` follows it."""
        super().__init__()
        self._store, self._vault_id, self._operation = store, vault_id, operation
        self._admit, self._finish, self._announce = admit, finish, announce
        self._sql: Sql = store.database
        self._transaction = AsyncExitStack()
        self._run = secrets.token_hex(8)
        self._record: Unfinished | None = None
        self._taken_from: str | None = None

    async def run(self) -> tuple[Vault, Result]:
        """Run it to its end. If it raises, the steps that were committed stand."""
        try:
            with storage_failures():
                async with self._transaction:
                    await self._begin()
                    self._vault = await self._admit(self)
                    self._vault.steps = self
                    await self._take_over()
                    result = await self._operation.run(self._vault)
                    await self._finish(self._vault)
                    if self._record:
                        await self._log.remove(self._id)
        except (Conflict, NotFound):
            await self._give_up()
            raise
        self._announce(self._vault)
        return self._vault, result

    async def execute(
        self,
        statement: Executable,
        parameters: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    ) -> CursorResult[*tuple[Any, ...]]:
        return await self._sql.execute(statement, parameters)

    async def pause(self) -> None:
        if not 0 <= self._store.clock() - self._began < STEP_SECONDS:
            await self._commit()
            await self._carry_on()

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[None]:
        await self._commit()
        yield
        await self._carry_on()

    async def _begin(self) -> None:
        self._sql = await self._transaction.enter_async_context(self._store.write(self._vault_id))
        self._began = self._store.clock()

    async def _take_over(self) -> None:
        """Carry on from the record of the same request, if any. Drop stale and damaged ones."""
        self._log, self._request = UnfinishedLog(self._vault), msgspec.json.encode(self._operation)
        self._id = self._log.id_of(self._request, is_shared=self._operation.spans_projects)
        records, cutoff = await self._log.all(), self._vault.now - _KEPT_SECONDS
        if record := records.get(self._id):
            self._record, self._taken_from = record, record.run
            self._progress, self._state = (record.done, record.total), record.state
        # The caller of an old one may be gone.
        fresh = [key for key, it in records.items() if it.is_shared or it.stepped_at >= cutoff]
        await self._log.keep_only([*fresh, self._id])

    async def _commit(self) -> None:
        operation, vault = self._operation, self._vault
        await self._finish(vault)
        if self._progress:
            # Behind a fence, the numbers would count what is outside it.
            done, total = (0, 0) if vault.fence else self._progress
            named = operation.op(), self._request, operation.spans_projects, self._run
            self._record = Unfinished(*named, done, total, self._store.now(), self._state)
            await self._log.put(self._id, self._record)
        await self._transaction.aclose()
        self._sql = self._store.database
        self._store.erasure_pending |= vault.has_erased  # In case this is the last step to stand.
        self._announce(vault)
        vault.events.clear()

    async def _carry_on(self) -> None:
        await self._store.require_unlocked()
        await self._begin()
        vault, admitted = self._vault, await self._admit(self)
        vault.caller, vault.fence, vault.now = admitted.caller, admitted.fence, admitted.now
        vault.projects.forget()
        if self._record and (await self._log.all()).get(self._id) != self._record:
            raise Conflict("It stopped part of the way: another request took it over, or back.")

    async def _give_up(self) -> None:
        """Drop the record of a request that would be refused in the same way each time."""
        if not self._record:
            return
        with suppress(CenterError):
            async with self._transaction:
                await self._begin()
                record = (await self._log.all()).get(self._id)
                if record and record.run in (self._run, self._taken_from):
                    await self._log.remove(self._id)
