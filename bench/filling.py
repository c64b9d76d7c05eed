"""Fills a store with generated notes in this process, several times sooner than an import does.

The rows are real: sealed, signed and indexed by the product. With a model the vectors are MADE UP,
since embedding a million notes takes hours. They show time and memory, and nothing of recall.
"""

import asyncio
import time

import numpy as np
from sqlalchemy import insert

from bench import notes
from bench.assistant import memories
from bench.report import progress
from center.access.caller import Author
from center.search.embedder import Embedder
from center.store.keys import seal
from center.store.tables import vectors
from center.store.vaults import list_vaults
from center.vault import writing
from center.vault.content import Content
from center.vault.ledger import Ledger
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.wiring.center_state import open_center
from gateway.wiring.embedding import load_model

_BATCH = 5000


def filled(data, name, sizes, model="none"):
    """Return a folder with these vaults and their kept indexes. One that is there is reused."""
    folder = data / f"{name}-{len(sizes)}-{sum(sizes.values())}-{model.rpartition('/')[2]}"
    if not folder.exists():
        progress(f"Filling {folder}")
        (unfinished := data / f"unfinished-{time.time_ns()}").mkdir()
        with memories(sizes, folder=unfinished):
            pass  # It makes the vaults.
        asyncio.run(_fill(unfinished, sizes, None if model == "none" else load_model(model)))
        unfinished.rename(folder)
    return folder


async def _fill(folder, sizes, model):
    variables = {
        "MEMORIES_CENTER_DATA": str(folder),
        "MEMORIES_CENTER_VAULT_PASSWORD": "a password for the benchmark",
        "MEMORIES_CENTER_GRANTS": ",".join(f"{name}:allow_all:{name}" for name in sizes),
    }
    async with open_center(Settings.load(variables), time.time, Hasher()) as center:
        store = center.store
        await center._indexes.settle()
        for vault in await list_vaults(store.database):
            for start in range(0, size := sizes.get(vault.name, 0), _BATCH):
                await _add(store, vault.id, range(start, min(start + _BATCH, size)), model)
        if model:
            center._indexes.use(Embedder(store, model))
        progress("Waiting for the index to be kept")
        await center.sweep()
        await center._indexes.settle()


async def _add(store, vault, numbers, model):
    now = store.now()
    contents = (Content(body=notes.note(n), created_at=now, updated_at=now) for n in numbers)
    async with store.write() as transaction:
        ledger = Ledger(transaction, vault, await store.vault_keys(transaction, vault))
        drafts = list(map(writing.Draft, contents))
        saved = await writing.append(ledger, drafts, Author("bench"), now)
        if not model:
            return
        centre, embedder, rows = model.calibration.centre, Embedder(store, model), []
        noise = np.random.default_rng(numbers[0]).standard_normal((len(saved), len(centre)), "f")
        made_up = centre + noise / len(centre) ** 0.5
        made_up /= np.linalg.norm(made_up, axis=1, keepdims=True)
        for revision, vector in zip(saved, made_up.astype("<f2"), strict=True):
            asset, sequence = revision.stamp.asset, revision.stamp.sequence
            context = embedder._context(vault, asset, sequence)
            sealed = seal(ledger.keys.content, vector.tobytes(), context)
            rows.append({"asset": asset, "sequence": sequence, "sealed": sealed})
        await transaction.execute(insert(vectors).values(vault=vault, model=model.tag), rows)
