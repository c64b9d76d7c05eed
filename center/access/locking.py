"""The operator's lock, unlock and change of password."""

from sqlalchemy import select, update

from center.access.chain import Event
from center.access.changes import AccessService
from center.access.messages import Password as Password
from center.access.messages import Rekey as Rekey
from center.access.messages import Status as Status
from center.access.messages import Unlock as Unlock
from center.access.principal import Principal
from center.errors import LimitReached
from center.store import tables

_LONGEST_BACK_OFF = 900
_NO_FAILURES = {"unlock_failures": 0, "unlock_not_before": 0}


class Locking(AccessService):
    async def status(self, by: Principal) -> Status:
        by.require_operator()
        store = self.store
        await store.follow_lock()
        return Status(
            store.is_locked, store.restart_required, erasure_pending=store.erasure_pending
        )

    async def lock(self, by: Principal) -> Status:
        by.require_operator()
        async with self.change(by) as change:
            await change.sql.execute(update(tables.store).values(locked=True))
            await change.record(Event("session.lock"))
        self.store.locked_here()
        return await self.status(by)

    async def unlock(self, by: Principal, wanted: Unlock) -> Status:
        key = await self._try_password(by, wanted.password)
        async with self.change(by) as change:
            await change.sql.execute(update(tables.store).values(locked=False, **_NO_FAILURES))
            await change.record(Event("session.unlock"))
        self.store.unlocked_here(key)
        return await self.status(by)

    async def rekey(self, by: Principal, wanted: Rekey) -> Status:
        """Change the password. Only the store key is wrapped anew, so no content is rewritten."""
        key = await self._try_password(by, wanted.password)
        wrapped = await self.store.wrap(key, wanted.new_password)
        async with self.change(by) as change:
            await change.sql.execute(update(tables.store).values(**wrapped, **_NO_FAILURES))
            await change.record(Event("store.rekey"))
        self.store.reopen_with(wanted.new_password)
        await self.store.erase_leftovers()
        return await self.status(by)

    async def _try_password(self, by: Principal, password: str) -> bytes:
        """Try a password. It counts as failed until it succeeds, to limit parallel guesses."""
        by.require_operator()
        async with self.change(by) as change:
            state = (await change.sql.execute(select(tables.store))).one()
            # Never longer than it was meant to be, even if the clock has been put back since.
            wait = min(state.unlock_not_before - change.now, _back_off(state.unlock_failures))
            failures = state.unlock_failures + (wait <= 0)
            not_before = change.now + (wait if wait > 0 else _back_off(failures))
            await change.sql.execute(
                update(tables.store).values(unlock_failures=failures, unlock_not_before=not_before)
            )
        if wait > 0:
            raise LimitReached(
                "Too many attempts. Try again in {seconds} seconds.", wait, seconds=wait
            )
        return await self.store.unwrap(password)


def _back_off(failures: int) -> int:
    return min(1 << min(failures, 16), _LONGEST_BACK_OFF)
