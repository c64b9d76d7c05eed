"""Which sources a vault's items were imported from, and which of them a new reading resembles."""

from collections.abc import AsyncIterator, Iterable, Sequence
from hashlib import sha256
from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.rights import Right
from center.transfer.merging import asset_of
from center.transfer.record import Record
from center.vault.content import Content, Line, Lines
from center.vault.labels import Selection
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.vault import Vault

MAX_SAMPLES = 5000
_PAGE = 1000


class Source(msgspec.Struct):
    name: str
    """Empty for all that was imported without a name, and that fits none."""
    count: int = 0
    changed_at: int = 0
    """When one of its items was last written."""
    alike: int = 0
    """How many of its items have the text of one of the `samples`."""


class Sources(msgspec.Struct, frozen=True):
    sources: list[Source]
    """The most alike first, then the latest."""


class ImportSources(Operation[Sources], tag="import_sources", frozen=True):
    """List the sources that the vault's items were imported from, each with its count.
    `samples` are texts to look for in them: each the first 16 hex digits of the SHA-256 of a
    title, a line break and a body. If `names` are given, they and the recorded ones are tried on
    items whose source was not recorded.
    """

    needs = Right.READ
    samples: Annotated[tuple[Line, ...], Meta(max_length=MAX_SAMPLES)] = ()
    names: Lines = ()

    async def run(self, vault: Vault) -> Sources:
        samples, found = set(self.samples), dict[str, Source]()
        unrecorded = []

        def count(name: str, written_at: int, is_alike: bool) -> None:
            source = found.setdefault(name, Source(name))
            source.count += 1
            source.alike += is_alike
            source.changed_at = max(source.changed_at, written_at)

        async for head in _imported(vault):
            content, stamp = head.content, head.stamp
            is_alike = bool(samples) and _sample(content) in samples
            if content.imported_from:
                count(content.imported_from, stamp.created_at, is_alike)
            else:
                unrecorded.append((stamp, _key_around_name(content), is_alike))
        names = list(dict.fromkeys((*self.names, *found))) if self.names else []
        for stamp, (start, end), is_alike in unrecorded:
            fitting = (n for n in names if asset_of(vault, start + n + end) == stamp.asset)
            count(next(fitting, ""), stamp.created_at, is_alike)
        ranked = sorted(found.values(), key=lambda each: (-each.alike, -each.changed_at, each.name))
        return Sources(ranked)


def samples_of(records: Sequence[Record]) -> tuple[str, ...]:
    """Pick texts evenly from all over a source."""
    return tuple(map(_sample, records[:: len(records) // (MAX_SAMPLES + 1) + 1][:MAX_SAMPLES]))


def depends_on_name(records: Iterable[Record], name: str) -> bool:
    """Whether another name would give these records other ids."""
    return any((each.key or "").partition(":")[2].startswith(f"{name}/") for each in records)


def _sample(item: Record | Content) -> str:
    body = "" if item.kind == "file" else item.body
    return sha256(f"{item.title}\n{body}".encode()).hexdigest()[:16]


def _key_around_name(content: Content) -> tuple[str, str]:
    """What a reader put before and after the source's name, in this item's key."""
    if content.source == "mcp-memory":
        return "mcp-memory:", f"/{content.title}"
    return "markdown:", f"/{content.source}"


async def _imported(vault: Vault) -> AsyncIterator[Revision]:
    place = None
    while True:
        heads, place = await vault.newest(Selection(), _PAGE, place)
        for head in heads:
            if head.content.imported:
                yield head
        if place is None:
            return
