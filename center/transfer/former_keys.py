"""Finds what an earlier version imported under another key, so that it is not added twice."""

from collections.abc import Sequence

from msgspec import structs

from center.transfer.merging import asset_of
from center.transfer.record import Record
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault

_BATCH = 200


async def with_keys_in_use(vault: Vault, records: Sequence[Record]) -> tuple[Record, ...]:
    """Give a record its former key, if the vault knows that one and not its own."""
    keys = [key for each in records if each.former_key for key in (each.key, each.former_key)]
    assets = {asset_of(vault, key): key for key in keys if key}
    ids, known = list(assets), set[str]()
    for start in range(0, len(ids), _BATCH):
        await vault.steps.pause()
        found = await RevisionReader(vault).heads(ids[start : start + _BATCH])
        # What was deleted counts, and stays deleted. Behind a fence, only what is visible does.
        known |= {assets[id] for id, head in found.items() if head.content or not vault.fence}

    def in_use(record: Record) -> Record:
        is_former = record.key and record.key not in known and record.former_key in known
        key = record.former_key if is_former else record.key
        return structs.replace(record, key=key, former_key=None)

    return tuple(map(in_use, records))
