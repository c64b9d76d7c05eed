"""The ways in which a program could queue notices from outside a transaction."""

from collections.abc import Sequence

from center.hooks.deliveries import Deliveries
from center.hooks.hook import Hooks
from center.hooks.notices import Notice
from center.hooks.outbox import MAX_WAITING_PER_HOOK
from center.vault.vault import AssetEvent


def hear(self: Deliveries, vault: str, happenings: Sequence[AssetEvent]) -> None:
    events = list(happenings)

    async def store() -> None:
        async with self.courier.writing(vault) as storage:
            await self.announce(storage, events)

    self.in_background(store)


def enqueue(self: Deliveries, vault: str, hook_id: str, notices: Sequence[Notice]) -> int:
    """Return how many can never fit. Others that find no room count as the hook's failures."""
    fitting = notices[:MAX_WAITING_PER_HOOK]

    async def store() -> None:
        async with self.courier.writing(vault) as storage:
            lost = await Hooks(storage).find(hook_id) and await self.queue(
                storage, hook_id, fitting
            )
        if lost:
            detail = "Not sent: too many deliveries were waiting."
            await self.courier.record(vault, hook_id, detail, times=lost)

    self.in_background(store)
    return len(notices) - len(fitting)
