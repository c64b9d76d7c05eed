"""Attachments that are known by name and content, because their folder's name is random.

Earlier releases keyed them by that folder, so a vault may hold one under an id that no key gives.
"""

import re
from collections.abc import AsyncIterator, Sequence
from hashlib import sha256

from msgspec import structs

from center.transfer.merging import asset_of
from center.transfer.record import CONTENT_FIELDS, TEXT_OF, Record
from center.vault.document_text import text_id
from center.vault.labels import Selection
from center.vault.revision import Revision
from center.vault.vault import Vault

_KEY = re.compile(r"notion:file/([^/]+)/(\d{1,9})/[0-9a-f]{64}")
_PAGE = 1000


def loose_key(name: str, data: bytes) -> str:
    return f"notion:file/{name}/{len(data)}/{sha256(data).hexdigest()}"


async def with_earlier_files(vault: Vault, records: Sequence[Record]) -> tuple[Record, ...]:
    """Point records at the copies that the vault already has of their loose attachments."""
    keys = {key for record in records for key in (record.key or "", *record.link_keys)}
    earlier = await _earlier_copies(vault, keys)

    def redirected(record: Record) -> Record:
        if copy := earlier.get(record.key or ""):
            fields = {name: getattr(copy.content, name) for name in CONTENT_FIELDS}
            return structs.replace(Record(copy.stamp.asset, **fields), body=record.body)
        if copy := earlier.get((record.key or "").removeprefix(TEXT_OF)):
            file = copy.stamp.asset
            record = structs.replace(record, id=text_id(file), key=None, former_key=record.key)
        copies = (earlier[key].stamp.asset for key in record.link_keys if key in earlier)
        others = tuple(key for key in record.link_keys if key not in earlier)
        return structs.replace(record, links=(*record.links, *copies), link_keys=others)

    return tuple(map(redirected, records))


async def _earlier_copies(vault: Vault, keys: set[str]) -> dict[str, Revision]:
    wanted: dict[tuple[str, int], list[str]] = {}
    for key in sorted(keys):
        if found := _KEY.fullmatch(key):
            wanted.setdefault((found[1], int(found[2])), []).append(key)
    if not wanted:
        return {}
    own = {asset_of(vault, key): key for alike in wanted.values() for key in alike}
    present, copies = set[str](), dict[str, Revision]()
    async for head in _imported_files(vault):
        await vault.steps.pause()
        name = head.content.source.rpartition("/")[2]
        alike = wanted.get((name, head.content.size), [])
        if head.stamp.asset in own:
            present.add(own[head.stamp.asset])
        elif len(alike) == 1 and head.stamp.deleted:  # The trash does not give out its bytes.
            copies.setdefault(alike[0], head)
        elif alike and not head.stamp.deleted:
            copies.setdefault(loose_key(name, await vault.bytes_of(head)), head)
    return {key: head for key, head in copies.items() if key in keys and key not in present}


async def _imported_files(vault: Vault) -> AsyncIterator[Revision]:
    for deleted in (False, True):
        place = None
        while True:
            heads, place = await vault.newest(Selection("file", deleted=deleted), _PAGE, place)
            for head in heads:
                if head.content.imported:
                    yield head
            if place is None:
                break
