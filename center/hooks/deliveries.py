"""Sends notices in the background. Each hook has its own queue, so a slow one holds up no other."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from functools import partial

from center.errors import Locked
from center.hooks.courier import Courier
from center.hooks.hook import Hook
from center.hooks.notices import Notice, signed_headers
from center.ports import Clock, Poster
from center.vault.vault import AssetEvent

logger = logging.getLogger(__name__)

MAX_WAITING = 20_000
MAX_WAITING_PER_HOOK = 1000
MAX_IN_FLIGHT = 32


class Deliveries:
    def __init__(self, courier: Courier, poster: Poster, clock: Clock) -> None:
        self._courier = courier
        self._poster = poster
        self._clock = clock
        self._unsorted: dict[str, list[Notice]] = {}
        self._queues: dict[tuple[str, str], deque[Notice]] = {}
        self._workers: set[asyncio.Task[None]] = set()
        self._requests: set[asyncio.Task[int]] = set()
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._drops = 0
        self._is_closed = False

    def hear(self, vault: str, happenings: Sequence[AssetEvent]) -> None:
        room = max(0, MAX_WAITING - sum(map(len, self._unsorted.values())))
        if len(happenings) > room:
            logger.warning("Hooks are behind, and will miss %d changes.", len(happenings) - room)
        if vault not in self._unsorted:
            self._start(partial(self._sort, vault))
        now = int(self._clock())
        self._unsorted.setdefault(vault, []).extend(
            Notice.of(each.name, now, each.revision)
            for each in happenings[:room]
            if not each.revision.content.shelf
        )

    def enqueue(self, vault: str, hook_id: str, notices: Sequence[Notice]) -> int:
        """Queue notices for a hook, and return how many found no room."""
        queue = self._queues.get((vault, hook_id), deque())
        waiting = sum(map(len, self._queues.values()))
        room = max(0, min(MAX_WAITING_PER_HOOK - len(queue), MAX_WAITING - waiting))
        queue.extend(notices[:room])
        if queue and (vault, hook_id) not in self._queues:
            self._queues[vault, hook_id] = queue
            self._start(partial(self._drain, vault, hook_id, queue))
        return len(notices[room:])

    def drop_all(self) -> None:
        """Drop what waits and cancel requests. A worker finishes its step in the store first."""
        self._drops += 1
        for queue in self._queues.values():
            queue.clear()
        self._unsorted.clear()
        for request in self._requests:
            request.cancel()

    async def idle(self) -> None:
        while self._workers:
            await asyncio.wait(self._workers)

    async def close(self) -> None:
        self._is_closed = True
        self.drop_all()
        await self.idle()

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        if not self._is_closed:
            # An empty context, since it outlives the request that caused it.
            worker = asyncio.create_task(_logging_failure(work), context=Context())
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)

    async def _sort(self, vault: str) -> None:
        # One worker for each vault keeps notices in order, and one read serves a burst of writes.
        heard = self._unsorted.get(vault)
        while heard and self._unsorted.get(vault) is heard:
            notices, heard[:] = heard[:], []
            await _logging_failure(partial(self._hand_out, vault, notices))
        if self._unsorted.get(vault) is heard:
            self._unsorted.pop(vault, None)

    async def _hand_out(self, vault: str, notices: Sequence[Notice]) -> None:
        drops = self._drops
        for hook in await self._courier.hooks_of(vault):
            wanted = list(filter(hook.wants, notices))
            if drops == self._drops and (lost := self.enqueue(vault, hook.id, wanted)):
                detail = "Not sent: too many deliveries were waiting."
                await self._courier.record(vault, hook.id, detail, times=lost)

    async def _drain(self, vault: str, hook_id: str, queue: deque[Notice]) -> None:
        while queue:
            async with self._slots:
                if queue:
                    await _logging_failure(partial(self._deliver, vault, hook_id, queue.popleft()))
        del self._queues[vault, hook_id]

    async def _deliver(self, vault: str, hook_id: str, notice: Notice) -> None:
        drops = self._drops
        hook = await self._courier.cleared(vault, hook_id)
        if hook is None or drops != self._drops:
            return
        request = asyncio.create_task(self._post(vault, hook, notice))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        await asyncio.wait([request])
        if request.cancelled():
            return
        try:
            status = request.result()
        except ConnectionError as error:
            await self._courier.record(vault, hook_id, f"Failed: {error}.")
        else:
            detail = f"Its server answered {status}."
            await self._courier.record(vault, hook_id, detail, ok=200 <= status < 300)

    async def _post(self, vault: str, hook: Hook, notice: Notice) -> int:
        body = notice.body(vault, hook.id)
        headers = signed_headers(hook.secret, body, int(self._clock()))
        return await self._poster.post(hook.url, headers, body)


async def _logging_failure(work: Callable[[], Awaitable[None]]) -> None:
    try:
        await work()
    except Locked:
        return
    except Exception as error:
        # Its message might quote the URL.
        logger.error("A hook's delivery failed with %s.", type(error).__name__)
