"""Computes and stores notes' vectors in the background, off the path of the save."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING

import msgspec
from cachetools import LRUCache, cached
from sqlalchemy import delete, insert, not_, select

from center.errors import Corrupt, Locked
from center.store.keys import seal, unseal
from center.store.store import Store
from center.store.tables import assets, vectors
from center.store.vaults import list_vaults
from center.vault.content import Content
from center.vault.document_text import CATEGORY as DOCUMENT
from center.vault.ledger import Ledger

if TYPE_CHECKING:
    from center.search.model import Encoded, Model

logger = logging.getLogger(__name__)

_BATCH = 32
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
    return size if text.isascii() else size * len(text) // len(text.encode())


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


def _size_of(encoded: "Encoded") -> int:
    return -(-len(encoded.tokens) // _TOKENS_A_UNIT)


class Embedder:
    """One task takes the vaults in turn, a batch at a time. The table says what is left to do."""

    def __init__(self, store: Store, model: "Model") -> None:
        self.model = model
        self.encoded = cached(LRUCache(_CACHE_SIZE, _size_of), lock=Lock(), info=True)(
            self._encode_text
        )
        """Keyed by vault too, or a quick reply would tell what another vault has searched for."""
        self._store = store
        self._waiting: dict[str, int] = {}  # Each vault, with how often it has been woken.
        self._done_until: dict[str, int] = {}
        self._stepped = asyncio.Event()
        self._is_awaited = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    def wake(self, vault: str) -> None:
        self._waiting[vault] = self._waiting.get(vault, 0) + 1
        if not self._closed and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._work())

    async def wake_all(self) -> None:
        for vault in await list_vaults(self._store.database):
            self.wake(vault.id)

    async def settle(self, vault: str, seconds: float | None = None) -> None:
        """Wait until the vault's notes have their vectors, or for that long."""
        self._is_awaited.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while vault in self._waiting:
                    await self._stepped.wait()

    async def close(self) -> None:
        self._closed = True
        self._is_awaited.set()
        if self._task:
            await self._task

    async def load(self, ledger: Ledger, ids: Sequence[str]) -> dict[str, tuple[int, bytes]]:
        """For each asset that has them: the sequence that they are of, and its float16 vectors."""
        query = select(vectors.c.asset, vectors.c.sequence, vectors.c.sealed).where(
            vectors.c.vault == ledger.vault,
            vectors.c.asset.in_(ids),
            vectors.c.model == self.model.tag,
        )
        found = {}
        for asset, sequence, sealed in await ledger.sql.execute(query):
            with suppress(Corrupt):
                context = self._context(ledger.vault, asset, sequence)
                found[asset] = sequence, unseal(ledger.keys.content, sealed, context)
        return found

    async def _work(self) -> None:
        has_more = False
        while self._waiting and not self._closed:
            if not has_more and len(self._waiting) == 1:
                await self._gather()
            vault, wakings = next(iter(self._waiting.items()))
            try:
                has_more = await self._embed_some(vault)
            except Exception as error:
                # The next write or search wakes the vault again.
                if not isinstance(error, Locked):
                    logger.exception("embedding failed")
                has_more = False
            if self._waiting.pop(vault) != wakings or has_more:
                self._waiting[vault] = 0
            self._stepped.set()
            self._stepped.clear()
        self._is_awaited.clear()

    async def _gather(self) -> None:
        """Saves that come in a burst share one transaction, unless a search is waiting."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GATHER_SECONDS):
                await self._is_awaited.wait()

    async def _embed_some(self, vault: str) -> bool:
        await self._store.require_unlocked()
        sql, in_vault = self._store.database, assets.c.vault == vault
        ledger = Ledger(sql, vault, await self._store.vault_keys(sql, vault))
        embedded = select(vectors.c.asset).where(
            vectors.c.vault == vault,
            vectors.c.asset == assets.c.id,
            vectors.c.model == self.model.tag,
        )
        lacking = select(assets.c.id, assets.c.sequence).where(
            in_vault,
            assets.c.sequence > self._done_until.get(vault, 0),
            assets.c.ordinary,
            not_(assets.c.deleted),
            not_(embedded.exists()),
        )
        todo = (await sql.execute(lacking.order_by(assets.c.sequence).limit(_BATCH))).all()
        if not todo:
            return False
        rows = []
        for head in (await ledger.heads([asset for asset, _ in todo])).values():
            asset, sequence, content = head.stamp.asset, head.stamp.sequence, head.content
            if content and content.is_ordinary and not head.stamp.deleted and not self._closed:
                raw = await asyncio.to_thread(self._encode, vault, content, len(todo) < _BATCH)
                if self._closed:  # A long document was cut off, and is begun again next time.
                    break
                sealed = seal(ledger.keys.content, raw, self._context(vault, asset, sequence))
                rows.append({"asset": asset, "sequence": sequence, "sealed": sealed})
        await self._save(vault, rows)
        self._done_until[vault] = todo[-1].sequence
        return len(todo) == _BATCH

    async def _save(self, vault: str, rows: Sequence[dict[str, object]]) -> None:
        """Only for heads that have not moved meanwhile: a purge must leave no vector behind."""
        unmoved = select(assets.c.id).where(
            assets.c.vault == vault, assets.c.sequence.in_([row["sequence"] for row in rows])
        )
        async with self._store.write() as transaction:
            ids = set(await transaction.scalars(unmoved))
            if current := [row for row in rows if row["asset"] in ids]:
                await transaction.execute(
                    delete(vectors).where(vectors.c.vault == vault, vectors.c.asset.in_(ids))
                )
                tagged = insert(vectors).values(vault=vault, model=self.model.tag)
                await transaction.execute(tagged, current)

    def _encode_text(self, _vault: str, text: str, is_query: bool = False) -> "Encoded":
        return self.model.encode_query(text) if is_query else self.model.encode(text)

    def _encode(self, vault: str, content: Content, is_recent: bool) -> bytes:
        """A short note that was just saved is usually cached, from the search for its like."""
        parts = chunks(content)
        encode = (
            partial(self.encoded, vault) if is_recent and len(parts) == 1 else self.model.encode
        )
        encoded = (encode(part).whole for part in parts if not self._closed)
        return b"".join(vector.astype("<f2").tobytes() for vector in encoded)

    def _context(self, vault: str, asset: str, sequence: int) -> bytes:
        return msgspec.json.encode(("memories/vectors/v1", vault, asset, sequence, self.model.tag))
