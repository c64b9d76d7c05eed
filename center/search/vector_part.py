"""The vectors of the notes in one stretch of a vault's sequence, at a byte for each dimension."""

import asyncio
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import not_, select

from center.search.embedder import Embedder
from center.store.tables import assets
from center.vault.ledger import Ledger

_BATCH = 512
_MAX_ROWS = 4096
_FEW_LACKING = 8  # Such as damaged notes, which never get a vector.


def row_type(dimensions: int) -> np.dtype[np.void]:
    """A vector is its `codes` times its `scale`. Its `signs` are a rough copy, for sifting."""
    signs = ("signs", "u8", (-(-dimensions // 64),))
    return np.dtype([("sequence", "i8"), signs, ("scale", "f4"), ("codes", "i1", (dimensions,))])


def signs_of(vectors: NDArray[np.float32], centre: NDArray[np.float32]) -> NDArray[np.uint64]:
    """Give a bit for each dimension: on which side of the model's centre the vector lies."""
    bits = np.packbits(vectors > centre, axis=1)
    padded = np.zeros((len(bits), -(-bits.shape[1] // 8) * 8), np.uint8)
    padded[:, : bits.shape[1]] = bits
    return padded.view(np.uint64)


def compacted(stored: Sequence[tuple[int, bytes]], centre: NDArray[np.float32]) -> NDArray[np.void]:
    """Turn notes' float16 vectors, each note's with its sequence, into rows of `row_type`."""
    joined = b"".join(raw for _, raw in stored)
    vectors = np.frombuffer(joined, "<f2").astype(np.float32).reshape(-1, len(centre))
    rows = np.empty(len(vectors), row_type(len(centre)))
    counts = np.array([len(raw) // (2 * len(centre)) for _, raw in stored], np.intp)
    rows["sequence"] = np.array([sequence for sequence, _ in stored], np.int64).repeat(counts)
    rows["signs"] = signs_of(vectors, centre)
    rows["scale"] = np.abs(vectors).max(axis=1, initial=1e-6) / 127
    rows["codes"] = np.rint(vectors / rows["scale"][:, None])
    return rows


class VectorPart(msgspec.Struct):
    until: int
    is_full: bool
    dimensions: int
    raw: memoryview

    @property
    def rows(self) -> NDArray[np.void]:
        return np.frombuffer(self.raw, row_type(self.dimensions))

    @property
    def sequences(self) -> NDArray[np.int64]:
        return self.rows["sequence"]


async def read_vectors(embedder: Embedder, ledger: Ledger, after: int, until: int) -> VectorPart:
    """Read the vectors between two sequences, as far as a part holds and the embedder has come."""
    centre, found, room = embedder.model.calibration.centre, [], _MAX_ROWS
    live = assets.c.vault == ledger.vault, assets.c.ordinary, not_(assets.c.deleted)
    query = select(assets.c.id, assets.c.sequence).where(*live).order_by(assets.c.sequence)
    while after < until and room > 0:
        batch = query.where(assets.c.sequence.between(after + 1, until)).limit(_BATCH)
        if not (heads := (await ledger.sql.execute(batch)).all()):
            after = until
            break
        stored = await embedder.load(ledger, [asset for asset, _ in heads])
        current = [stored[a] for a, sequence in heads if a in stored and stored[a][0] == sequence]
        if not current or len(heads) - len(current) > _FEW_LACKING:
            break
        for sequence, raw in current:
            if room > 0:
                found.append((sequence, raw))
                after, room = sequence, room - len(raw) // (2 * len(centre))
    rows = await asyncio.to_thread(compacted, found, centre)
    return VectorPart(after, room <= 0, len(centre), memoryview(rows.tobytes()))
