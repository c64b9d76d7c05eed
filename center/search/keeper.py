"""Reads an index's parts, makes those that are lacking, and keeps them in the background."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from sqlalchemy import bindparam, func, or_, select

from center.errors import CenterError, Corrupt, NotFound, Unavailable
from center.ports import constant
from center.search.embedder import Embedder
from center.search.kept_parts import AnyPart, KeptParts, Series, Span
from center.search.series import KeywordSeries, VectorSeries
from center.store.store import IS_DELETED, Store, storage_failures
from center.store.tables import revisions, vaults
from center.vault.ledger import Ledger

logger = logging.getLogger(__name__)

FEW_CHANGES, FEW_BYTES = 256, 256 * 1024
"""Fewer are read from the ledger in a moment, and are not worth a part."""
_MAX_SMALL_PARTS = 16
_SIZE = constant(
    select(func.sum(func.length(revisions.c.sealed))).where(
        revisions.c.vault == bindparam("vault"),
        revisions.c.sequence > bindparam("after"),
        revisions.c.sequence <= bindparam("until"),
    )
)


class Keeper:
    """Nobody waits for it to write: a search may run inside the transaction that it waits for."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._tasks: set[asyncio.Task[None]] = set()
        self._round: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._being_loaded: list[tuple[str, str]] = []
        self._done_at: dict[str, tuple[int, Embedder | None]] = {}
        self._closed = False

    def check_wanted(self) -> None:
        """Long work calls this often, and so ends soon after a lock or a stop."""
        self.store.check_unlocked()
        if self._closed:
            raise Unavailable("The vault's storage failed. Try again later.")

    async def parts(
        self, ledger: Ledger, series: Series[AnyPart], end: int, *, anew: bool = False
    ) -> AsyncGenerator[AnyPart, None]:
        """Give the parts up to that sequence, in order. `anew` takes none that was kept."""
        kept, reached, previous = KeptParts(ledger, series), 0, None
        self._being_loaded.append(key := (ledger.vault, series.name))
        try:
            for span in [*([] if anew else await kept.spans(end)), None]:
                self.check_wanted()
                opened = await kept.open(span) if span else None
                if span and not opened:
                    continue
                gap_end = span.after if span else end
                async for after, made in self._made(series, reached, gap_end, previous):
                    if span or await _is_worth_keeping(ledger, after, made):
                        self._start(self._write(kept, after, made))
                    yield (previous := made)
                if span and opened:
                    reached = span.until
                    yield (previous := opened)
        finally:
            self._being_loaded.remove(key)

    def keep_all(self, embedder: Embedder | None) -> None:
        """Begin to bring every vault's parts up to date, unless that is under way."""
        if not self._closed and (self._round is None or self._round.done()):
            self._round = self._start(self._keep_all(embedder))

    async def settle(self) -> None:
        """Wait until all that was begun has been written."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def close(self) -> None:
        self._closed = True
        await self.settle()

    async def _keep_all(self, embedder: Embedder | None) -> None:
        """Vaults take turns, a part at a time, so that a huge one delays no other for long."""
        is_large = or_(vaults.c.sequence >= FEW_CHANGES, vaults.c.stored_bytes >= FEW_BYTES)
        query = select(vaults.c.id, vaults.c.sequence).where(is_large, ~IS_DELETED)
        ends = {row.id: row.sequence for row in await self.store.execute(query)}
        waiting = [vault for vault in ends if self._done_at.get(vault) != (ends[vault], embedder)]
        while waiting:
            vault = waiting.pop(0)
            with suppress(NotFound, Corrupt):  # Deleted meanwhile, or damaged: the others go on.
                if await self._keep_some(vault, ends[vault], embedder):
                    waiting.append(vault)

    async def _keep_some(self, vault: str, end: int, embedder: Embedder | None) -> bool:
        sql = self.store.database
        ledger = Ledger(sql, vault, await self.store.vault_keys(sql, vault))
        if await self._keep_one(KeptParts(ledger, KeywordSeries(ledger, None)), end):
            return True
        if embedder:
            vectors = KeptParts(ledger, VectorSeries(ledger, embedder))
            if await self._keep_one(vectors, end):
                return True
            for before, until in _gaps(await vectors.spans(end), end):
                if await is_much(ledger, before.until if before else 0, until):
                    return False  # The embedder is still at work, so the next round looks again.
        self._done_at[vault] = end, embedder
        return False

    async def _keep_one(self, kept: KeptParts[AnyPart], end: int) -> bool:
        """Make and write the first part that is lacking. Say whether there was one."""
        self.check_wanted()
        if (kept.ledger.vault, kept.series.name) in self._being_loaded:
            return False
        for before, until in _gaps(await kept.spans(end), end):
            after, is_last = before.until if before else 0, until == end
            if is_last and not await is_much(kept.ledger, after, until):
                break
            previous = await kept.open(before) if before else None
            made = await kept.series.read(after, until, previous, self.check_wanted)
            is_finished = made.until == until
            if is_finished or await _is_worth_keeping(kept.ledger, after, made):
                return await self._write(kept, after, made)
        return False

    async def _made(
        self, series: Series[AnyPart], after: int, until: int, previous: AnyPart | None
    ) -> AsyncIterator[tuple[int, AnyPart]]:
        while after < until:
            previous = await series.read(after, until, previous, self.check_wanted)
            if previous.until == after:  # The embedder has not come this far.
                return
            yield after, previous
            after = previous.until

    async def _write(self, kept: KeptParts[AnyPart], after: int, part: AnyPart) -> bool:
        async with self._writing:  # One at a time, so that other writers come in between.
            self.check_wanted()
            sealed, vault = await kept.sealed(after, part), kept.ledger.vault
            async with self.store.write(vault) as transaction:
                exists = select(vaults.c.id).where(vaults.c.id == vault, ~IS_DELETED)
                is_there = await transaction.scalar(exists) is not None
                return is_there and await kept.store(transaction, after, part, sealed)

    def _start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                with storage_failures():
                    await work
            except CenterError:
                pass  # Locked, stopping or out of space: a later round or load tries again.
            except Exception:
                logger.exception("keeping a search index failed")

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def is_much(ledger: Ledger, after: int, until: int) -> bool:
    """Say whether reading the changes between two sequences takes more than a moment."""
    if until - after >= FEW_CHANGES:
        return True
    values = {"vault": ledger.vault, "after": after, "until": until}
    [(size,)] = (await ledger.sql.execute(_SIZE, values)).all()
    return int(size or 0) >= FEW_BYTES


async def _is_worth_keeping(ledger: Ledger, after: int, part: AnyPart) -> bool:
    return part.is_full or await is_much(ledger, after, part.until)


def _gaps(spans: Sequence[Span], end: int) -> Iterator[tuple[Span | None, int]]:
    """Give the part before each gap, and where the gap ends. Many small parts in a row are one."""
    before = None
    for is_full, group in groupby(spans, lambda span: span.is_full):
        alike = list(group)
        for span in alike if is_full or len(alike) < _MAX_SMALL_PARTS else ():
            if span.after > (before.until if before else 0):
                yield before, span.after
            before = span
    if end > (before.until if before else 0):
        yield before, end
