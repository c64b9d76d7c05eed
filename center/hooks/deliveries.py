"""Queues notices with the write that caused them, and sends them in the background.

Each hook has a worker of its own, so a slow one holds up no other.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from center.errors import Locked, NotFound
from center.hooks.courier import Courier
from center.hooks.hook import Hooks, Outcome
from center.hooks.notices import Notice, signed_headers
from center.hooks.outbox import Delivery, Outbox
from center.ports import Clock, Poster
from center.vault.storage import VaultStorage
from center.vault.vault import AssetEvent, Vault

logger = logging.getLogger(__name__)

MAX_IN_FLIGHT = 32
MAX_IN_FLIGHT_PER_SERVER = 4
_NOT_NOW = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)


class Deliveries:
    def __init__(self, courier: Courier, poster: Poster, clock: Clock) -> None:
        self.courier = courier
        self._poster = poster
        self._clock = clock
        self._woken: set[tuple[str, str]] = set()
        self._draining: set[tuple[str, str]] = set()
        self._workers: set[asyncio.Task[None]] = set()
        self._requests: set[asyncio.Task[int]] = set()
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._slots_by_server = WeakValueDictionary[str, asyncio.Semaphore]()
        self._drops = 0
        self._is_closed = False

    async def before_commit(self, vault: Vault) -> None:
        """Queue what a write announced, so that both are stored or neither is."""
        await self.announce(vault.storage, vault.events)
        if vault.has_erased:
            await Outbox(vault.storage).drop_purged()

    async def announce(self, storage: VaultStorage, events: Sequence[AssetEvent]) -> None:
        """Queue a notice for each hook that wants one. Needs a transaction."""
        if not (events and (hooks := await Hooks(storage).all())):
            return
        now = int(self._clock())
        shown = (each for each in events if not each.revision.content.shelf)
        notices = [Notice.of(each.name, now, each.revision) for each in shown]
        for hook in (stored.hook for stored in hooks):
            wanted = list(filter(hook.wants, notices))
            if wanted and (lost := await self.queue(storage, hook.id, wanted)):
                full = Outcome(now, False, "Not sent: too many deliveries were waiting.")
                await Hooks(storage).record(hook.id, full, lost)

    async def queue(self, storage: VaultStorage, hook_id: str, notices: Sequence[Notice]) -> int:
        """Queue notices for one hook, and return how many found no room. Needs a transaction."""
        lost = await Outbox(storage).add(hook_id, notices)
        # The worker claims in a transaction of its own, so it waits for this one to end.
        self._wake(storage.vault, hook_id)
        return lost

    async def send_due(self) -> None:
        """Start on retries, and on what a restart, a lock or another replica left."""
        for vault, hook_id in await self.courier.due():
            self._wake(vault, hook_id)

    def drop_all(self) -> None:
        """Cancel requests and stop the workers. What waits stays in the store."""
        self._drops += 1
        self._woken.clear()
        for request in self._requests:
            request.cancel()

    async def idle(self) -> None:
        while self._workers:
            await asyncio.wait(self._workers)

    async def close(self) -> None:
        self._is_closed = True
        self.drop_all()
        await self.idle()

    def in_background(self, work: Callable[[], Awaitable[None]]) -> None:
        # An empty context, since it outlives the request that caused it.
        worker = asyncio.create_task(_logging_failure(work), context=Context())
        self._workers.add(worker)
        worker.add_done_callback(self._workers.discard)

    def _wake(self, vault: str, hook_id: str) -> None:
        if not self._is_closed:
            self._woken.add((vault, hook_id))
            if (vault, hook_id) not in self._draining:
                self._draining.add((vault, hook_id))
                self.in_background(partial(self._drain, vault, hook_id))

    async def _drain(self, vault: str, hook_id: str) -> None:
        try:
            while (vault, hook_id) in self._woken:
                self._woken.remove((vault, hook_id))
                drops = self._drops
                while await self._send_next(vault, hook_id, drops):
                    pass
        finally:
            self._draining.remove((vault, hook_id))

    async def _send_next(self, vault: str, hook_id: str, drops: int) -> bool:
        hook = await self.courier.find(vault, hook_id)
        if hook is None:
            return False
        its_slots = self._slots_by_server.setdefault(
            urlsplit(hook.url).netloc.lower(), asyncio.Semaphore(MAX_IN_FLIGHT_PER_SERVER)
        )
        async with its_slots, self._slots:
            delivery = await self.courier.claim(vault, hook_id) if drops == self._drops else None
            if delivery and not await self._try(delivery, drops):
                await self.courier.release(delivery)
        return delivery is not None and drops == self._drops

    async def _try(self, delivery: Delivery, drops: int) -> bool:
        """Send a notice and record how it went. Return False if a lock or a close came first."""
        settle = partial(self.courier.settle, delivery)
        try:
            hook = await self.courier.cleared(delivery.vault, delivery.hook)
        except Locked:
            return False
        if drops != self._drops:
            return False
        if hook is None:  # If it has ended, there is no row left to say this in.
            await settle("Not sent: this server cannot check connections.", may_retry=True)
            return True
        if delivery.body is None:
            await settle("Not sent: the notice failed its integrity check.")
            return True
        headers = signed_headers(hook.secret, delivery.body, int(self._clock()), delivery.id)
        request = asyncio.create_task(self._poster.post(hook.url, headers, delivery.body))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        await asyncio.wait([request])
        if request.cancelled():
            return False
        try:
            status = request.result()
        except ConnectionError as error:
            await settle(f"Failed: {error}.", may_retry=True)
        else:
            ok, may_retry = 200 <= status < 300, status >= 500 or status in _NOT_NOW
            await settle(f"Its server answered {status}.", ok=ok, may_retry=may_retry)
        return True


async def _logging_failure(work: Callable[[], Awaitable[None]]) -> None:
    try:
        await work()
    except (Locked, NotFound):  # The vault was locked or deleted meanwhile.
        return
    except Exception as error:
        # Its message might quote the URL.
        logger.error("A hook's delivery failed with %s.", type(error).__name__)
