"""Computes and stores notes' vectors in the background, off the path of the save."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from threading import Lock
from typing import TYPE_CHECKING

import msgspec
from cachetools import LRUCache, cached
from sqlalchemy import Select, delete, func, insert, not_, select

from center.errors import Corrupt
from center.search.fair_turns import FairTurns, Steps
from center.store.keys import seal, unseal
from center.store.store import Store
from center.store.tables import assets, revisions, vaults, vectors
from center.store.vaults import list_vaults
from center.vault.content import Content
from center.vault.document_text import CATEGORY as DOCUMENT
from center.vault.ledger import Ledger
from center.vault.revision import RevisionStamp
from center.vault.vault import AssetEvent

if TYPE_CHECKING:
    from center.search.model import Encoded, Model

_BATCH, _BATCH_BYTES = 32, 32 * 1024
_FEW_SAVES, _SHORT, _MOST_HURRIED = 8, 4096, 64
_VAULTS_REMEMBERED = 256
_NEARLY_DONE = 24 * 1024  # Bytes, and about a second of the default model.
_COST_OF_A_PIECE = 100  # Besides its bytes.
_PIECES_HELD = 64
_GATHER_SECONDS = 0.25
_CHUNK, _STRIDE = 900, 750
_MAX_CHUNKS = 64
# A document changes subject from one sentence to the next, which a longer piece would blur.
_DOCUMENT_CHUNK, _DOCUMENT_STRIDE, _MAX_DOCUMENT_CHUNKS = 450, 360, 2048
_CACHE_SIZE, _TOKENS_A_UNIT = 1280, 64  # 60 MB at most, for a model of 384 dimensions.


def prose(content: Content) -> str:
    return f"{content.body}\n{content.notes}".strip()


def headed(content: Content, part: str) -> str:
    """A part of a note, as the model reads it."""
    heading = " ".join((content.title, *content.aliases, *content.tags)).strip()[:200]
    return f"{heading}\n{part}".strip()


def characters_in(text: str, size: int) -> int:
    """How many of this text's characters take about that many bytes, and so a model's time."""
    if text.isascii():
        return size
    starts = range(0, len(text), _BATCH_BYTES)  # So that a huge text is not copied whole.
    return size * len(text) // sum(len(text[at : at + _BATCH_BYTES].encode()) for at in starts)


def chunks(content: Content) -> list[str]:
    """Overlapping pieces. A very long note is sampled evenly, from its start to its end."""
    text = prose(content)
    is_document = content.category == DOCUMENT
    sizes = (_DOCUMENT_CHUNK, _DOCUMENT_STRIDE) if is_document else (_CHUNK, _STRIDE)
    size, stride = (characters_in(text, size) for size in sizes)
    last = max(len(text) - size, 0)
    most = _MAX_DOCUMENT_CHUNKS if is_document else _MAX_CHUNKS
    count = min(-(-last // stride) + 1, most)
    starts = (last * index // max(count - 1, 1) for index in range(count))
    return [headed(content, text[start : start + size]) for start in starts]


class _Changed(Exception):
    """The note was changed or purged while it was being embedded."""


async def _pieces(ledger: Ledger, stamp: RevisionStamp, opening: Content) -> AsyncIterator[str]:
    """Give a note's `chunks`. A long one is read again for each few of them."""
    if len(opening.body) <= _BATCH_BYTES:
        for piece in chunks(opening):
            yield piece
        return

    async def some_from(start: int) -> list[str]:
        moved = select(assets.c.sequence).filter_by(vault=stamp.vault, id=stamp.asset)
        if (await ledger.sql.execute(moved)).scalar() != stamp.sequence:
            raise _Changed
        async with ledger.opened(stamp) as whole:
            if whole is None:
                raise _Changed
            return (await asyncio.to_thread(chunks, whole))[start : start + _PIECES_HELD]

    for start in range(0, _MAX_DOCUMENT_CHUNKS, _PIECES_HELD):
        some = await some_from(start)
        for piece in some:
            yield piece
        if len(some) < _PIECES_HELD:
            return


@dataclass(frozen=True)
class _Waiting:
    asset: str
    sequence: int
    size: int


def _first_of(notes: Sequence[_Waiting], most: int) -> Sequence[_Waiting]:
    """Keep as many as fit in that size, and always the first."""
    fitting = sum(total <= most for total in accumulate(note.size for note in notes))
    return notes[: max(fitting, 1)]


def _size_of(encoded: "Encoded") -> int:
    return -(-len(encoded.tokens) // _TOKENS_A_UNIT)


@dataclass
class _Backlog:
    """What a vault has left to embed. A note that is edited meanwhile counts twice."""

    notes: int = 0
    size: int = 0
    counted_until: int = 0


class Embedder:
    """Runs the model on one piece of a note at a time. The table says what is left to do.

    A short note that was saved by itself is hurried past the backlog, and all others are embedded
    in the order of their sequences. In both queues, vaults share the time by the work done. A
    query is in neither: it is encoded at once, on its own thread.
    """

    def __init__(self, store: Store, model: "Model") -> None:
        self.model = model
        self.encoded = cached(LRUCache(_CACHE_SIZE, _size_of), lock=Lock(), info=True)(
            self._encode_text
        )
        """Keyed by vault too, or a quick reply would tell what another vault has searched for."""
        self._store = store
        self._new_saves = FairTurns(self._embed_new_saves, self._gather, self._tell_of_step)
        self._the_rest = FairTurns(self._embed_backlog, self._gather, self._tell_of_step)
        self._model_turn = asyncio.Lock()  # One core is enough for the two queues.
        self._hurried: dict[str, dict[str, _Waiting]] = {}
        self._backlogs: dict[str, _Backlog] = {}
        self._done_until: dict[str, int] = {}
        self._done_early = LRUCache[str, list[str]](_VAULTS_REMEMBERED)
        self._stepped = asyncio.Event()
        self._is_awaited = asyncio.Event()

    @property
    def backlog(self) -> int:
        """About how many notes wait for their vectors, in all vaults."""
        counted = sum(each.notes for each in self._backlogs.values())
        return counted + sum(map(len, self._hurried.values()))

    def hear(self, vault: str, events: Sequence[AssetEvent]) -> None:
        """Take note of what one operation has written."""
        for event in events if len(events) <= _FEW_SAVES else ():
            stamp, content = event.revision.stamp, event.revision.content
            size = len(content.body) + len(content.notes)
            if content.is_ordinary and not stamp.deleted and size <= _SHORT:
                hurried = self._hurried.setdefault(vault, {})
                if len(hurried) < _MOST_HURRIED or stamp.asset in hurried:
                    hurried[stamp.asset] = _Waiting(stamp.asset, stamp.sequence, size)
                self._new_saves.wake(vault)
        self.wake(vault)

    def wake(self, vault: str) -> None:
        self._the_rest.wake(vault)

    async def wake_all(self) -> None:
        for vault in await list_vaults(self._store.database):
            self.wake(vault.id)

    async def settle(self, vault: str, seconds: float | None = None) -> None:
        """Wait until the vault's notes have their vectors, or for that long."""
        await self._wait_while(lambda: vault in self._new_saves or vault in self._the_rest, seconds)

    async def settle_recent(self, vault: str, seconds: float) -> None:
        """Wait for the vault's new saves, and for its backlog only if that is nearly done."""

        def is_worth_it() -> bool:
            is_nearly_done = self._backlogs.get(vault, _Backlog()).size <= _NEARLY_DONE
            return vault in self._new_saves or (vault in self._the_rest and is_nearly_done)

        await self._wait_while(is_worth_it, seconds)

    def done_early(self, vault: str) -> Sequence[str]:
        """Name the latest assets that were hurried, and may have vectors before older ones do."""
        return self._done_early.get(vault, ())

    async def close(self) -> None:
        self._is_awaited.set()
        await asyncio.gather(self._new_saves.close(), self._the_rest.close())

    async def load(self, ledger: Ledger, ids: Sequence[str]) -> dict[str, tuple[int, bytes]]:
        """For each asset that has them: the sequence that they are of, and its float16 vectors."""
        # Another model's do not open. Asked for by model, SQLite would go through all of its.
        query = select(vectors.c.asset, vectors.c.sequence, vectors.c.sealed).where(
            vectors.c.vault == ledger.vault, vectors.c.asset.in_(ids)
        )
        found = {}
        for asset, sequence, sealed in await ledger.sql.execute(query):
            with suppress(Corrupt):
                context = self._context(ledger.vault, asset, sequence)
                found[asset] = sequence, unseal(ledger.keys.content, sealed, context)
        return found

    async def _wait_while(self, is_busy: Callable[[], bool], seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while is_busy():
                    self._is_awaited.set()
                    await self._stepped.wait()
        self._is_awaited.clear()

    def _tell_of_step(self) -> None:
        self._stepped.set()
        self._stepped.clear()

    async def _gather(self) -> None:
        """Saves that come in a burst share one transaction, unless a search is waiting."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GATHER_SECONDS):
                await self._is_awaited.wait()

    async def _embed_new_saves(self, vault: str) -> Steps:
        hurried = self._hurried.setdefault(vault, {})
        batch = _first_of(sorted(hurried.values(), key=lambda note: note.size), _SHORT)
        try:
            async for cost in self._embed(vault, batch, is_recent=True):
                yield cost
        except Exception:
            # The backlog has passed them by, and must go back for them.
            self._hurried.pop(vault, None)
            self._done_until.pop(vault, None)
            raise
        done = [hurried.pop(note.asset).asset for note in batch if hurried[note.asset] is note]
        self._done_early[vault] = [*self.done_early(vault), *done][-_MOST_HURRIED:]
        if hurried:
            self._new_saves.wake(vault)
        else:
            self._hurried.pop(vault, None)

    async def _embed_backlog(self, vault: str) -> Steps:
        sql = self._store.database
        left = self._backlogs[vault] = _Backlog(counted_until=self._done_until.get(vault, 0))
        try:
            while True:
                await self._store.require_unlocked()
                after = self._done_until.setdefault(vault, 0)
                end = (await sql.execute(select(vaults.c.sequence).filter_by(id=vault))).scalar()
                first = self._lacking(vault, after).order_by(assets.c.sequence).limit(_BATCH)
                if not (found := [_Waiting(*row) for row in await sql.execute(first)]):
                    if vault in self._done_until:  # Or each wake would go through the vault again.
                        self._done_until[vault] = end or 0
                    return
                left.counted_until = max(left.counted_until, found[0].sequence - 1)
                await self._count_more(vault, left)
                batch, hurried = _first_of(found, _BATCH_BYTES), self._hurried.get(vault, {})
                yield _COST_OF_A_PIECE  # A search may now see that this is not worth waiting for.
                # By revision, since a note that was hurried may have been edited since.
                theirs = {note.sequence for note in hurried.values()}
                ours = [note for note in batch if note.sequence not in theirs]
                async for cost in self._embed(vault, ours):
                    yield cost
                if vault in self._done_until:
                    self._done_until[vault] = batch[-1].sequence
                left.notes = max(left.notes - len(batch), 0)
                left.size -= sum(note.size for note in batch)
                if len(batch) == len(found) < _BATCH and left.counted_until <= batch[-1].sequence:
                    return
        finally:
            del self._backlogs[vault]

    def _lacking(self, vault: str, after: int) -> Select[str, int, int]:
        embedded = select(vectors.c.sequence).where(
            vectors.c.vault == vault,
            vectors.c.model == self.model.tag,
            vectors.c.sequence == assets.c.sequence,
        )
        size = select(func.length(revisions.c.sealed)).where(
            revisions.c.vault == vault, revisions.c.sequence == assets.c.sequence
        )
        stored = func.coalesce(size.scalar_subquery(), 0).label("size")
        return select(assets.c.id, assets.c.sequence, stored).where(
            assets.c.vault == vault,
            assets.c.sequence > after,
            assets.c.ordinary,
            not_(assets.c.deleted),
            not_(embedded.exists()),
        )

    async def _count_more(self, vault: str, left: _Backlog) -> None:
        new = self._lacking(vault, left.counted_until).subquery()
        totals = select(func.count(), func.sum(new.c.size), func.max(new.c.sequence))
        notes, size, last = (await self._store.database.execute(totals)).one()
        if notes:
            left.notes += notes
            left.size += int(size)
            left.counted_until = last

    async def _embed(self, vault: str, notes: Sequence[_Waiting], is_recent: bool = False) -> Steps:
        """Embed and store these, holding only a few pieces of a long one at a time."""
        await self._store.require_unlocked()
        sql = self._store.database
        ledger = Ledger(sql, vault, await self._store.vault_keys(sql, vault))
        opening = replace(ledger, max_body=_BATCH_BYTES + 1)
        rows = []
        for head in (await opening.heads([note.asset for note in notes])).values():
            if not (head.content and head.content.is_ordinary) or head.stamp.deleted:
                continue
            stamp, raw = head.stamp, bytearray()
            try:
                async for piece in _pieces(ledger, stamp, head.content):
                    async with self._model_turn:
                        await self._store.require_unlocked()
                        raw += await asyncio.to_thread(self._encode, vault, piece, is_recent)
                    yield _COST_OF_A_PIECE + len(piece.encode())
            except _Changed:
                continue
            context = self._context(vault, stamp.asset, stamp.sequence)
            sealed = seal(ledger.keys.content, bytes(raw), context)
            rows.append({"asset": stamp.asset, "sequence": stamp.sequence, "sealed": sealed})
        if rows:
            await self._save(vault, rows)

    async def _save(self, vault: str, rows: Sequence[dict[str, object]]) -> None:
        """Only for heads that have not moved meanwhile: a purge must leave no vector behind."""
        unmoved = select(assets.c.id).where(
            assets.c.vault == vault, assets.c.sequence.in_([row["sequence"] for row in rows])
        )
        async with self._store.write(vault) as transaction:
            ids = set(await transaction.scalars(unmoved))
            if current := [row for row in rows if row["asset"] in ids]:
                await transaction.execute(
                    delete(vectors).where(vectors.c.vault == vault, vectors.c.asset.in_(ids))
                )
                tagged = insert(vectors).values(vault=vault, model=self.model.tag)
                await transaction.execute(tagged, current)

    def _encode_text(self, _vault: str, text: str, is_query: bool = False) -> "Encoded":
        return self.model.encode_query(text) if is_query else self.model.encode(text)

    def _encode(self, vault: str, piece: str, is_recent: bool) -> bytes:
        """A note that was just saved is usually cached, from the search for its like."""
        encoded = self.encoded(vault, piece) if is_recent else self.model.encode(piece)
        return encoded.whole.astype("<f2").tobytes()

    def _context(self, vault: str, asset: str, sequence: int) -> bytes:
        return msgspec.json.encode(("memories/vectors/v1", vault, asset, sequence, self.model.tag))
