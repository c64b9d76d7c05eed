"""Gives a fenced import ids of its own, so that it never meets one that another project has."""

from collections.abc import Sequence

import msgspec
from msgspec import structs

from center.transfer.merging import asset_of
from center.transfer.record import TEXT_OF, Record
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault

_BATCH = 200


async def with_own_ids(vault: Vault, records: Sequence[Record]) -> tuple[Record, ...]:
    """Replace each id and key that names nothing visible, whether or not it is taken."""
    named = list({asset for record in records for asset in _named_by(vault, record)})
    visible = {""}
    for start in range(0, len(named), _BATCH):
        await vault.steps.pause()
        found = await RevisionReader(vault).heads(named[start : start + _BATCH])
        visible |= {asset for asset, head in found.items() if head.content}

    def apart(name: str) -> str:
        parts = msgspec.json.encode(("fenced", vault.fence, name))
        return vault.storage.keys.fingerprint(parts)[:10].hex()

    def own_id(asset: str) -> str:
        return asset if asset in visible else apart(asset)

    def own_key(key: str) -> str:
        if key.startswith(TEXT_OF) and not (file := key.removeprefix(TEXT_OF)).startswith(TEXT_OF):
            return TEXT_OF + own_key(file)
        return key if asset_of(vault, key) in visible else apart(key)

    return tuple(
        structs.replace(
            record,
            id=record.id and own_id(record.id),
            key=record.key and own_key(record.key),
            holder=own_id(record.holder),
            superseded_by=own_id(record.superseded_by),
            links=tuple(map(own_id, record.links)),
            distinct_from=tuple(map(own_id, record.distinct_from)),
            link_keys=tuple(map(own_key, record.link_keys)),
        )
        for record in records
    )


def _named_by(vault: Vault, record: Record) -> list[str]:
    by_key = [asset_of(vault, key) for key in (record.key, *record.link_keys) if key]
    ids = (record.id, record.holder, record.superseded_by, *record.links, *record.distinct_from)
    return [*by_key, *filter(None, ids)]
