"""Records: what a feature keeps in a vault besides its cards, such as types or chat messages.

A record is an asset like any other, so it is signed, undone, and purged with its holder. But only
its shelf finds it, and a shelf is reached through a holder that the caller can see.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from center import wire
from center.vault.content import Content
from center.vault.revision import Revision, StoredRevision, damaged
from center.vault.vault import Vault
from center.vault.writing import Draft

Value = TypeVar("Value", bound=msgspec.Struct)


@dataclass(frozen=True)
class ShelfRecord(Generic[Value]):
    value: Value
    revision: Revision


class Shelf(Generic[Value]):
    def __init__(
        self, vault: Vault, shape: type[Value], name: str, holder: Revision | None = None
    ) -> None:
        """Open the shelf of that name. It may hold a user's text: only its hash is stored."""
        self._vault = vault
        self._shape = shape
        self._holder = holder.stamp.asset if holder else ""
        self._name = self._hashed(name)

    def id_of(self, key: str) -> str:
        return self._hashed(self._name, key)

    async def get(self, record_id: str) -> ShelfRecord[Value] | None:
        head = await self._vault.unchecked_ledger.head(record_id)
        if head and head.damaged:
            raise damaged(record_id)
        return next(iter(self._records([head] if head else [])), None)

    async def page(
        self, after: int = 0, limit: int = 1000, *, latest: bool = False
    ) -> list[ShelfRecord[Value]]:
        """List records changed after that sequence, in order: the first ones, or the latest."""
        ledger = self._vault.unchecked_ledger
        return self._records(
            await ledger.shelved(self._holder, self._name, after, limit, latest=latest)
        )

    async def count(self, after: int = 0) -> int:
        return await self._vault.unchecked_ledger.count_shelved(self._holder, self._name, after)

    async def put(self, value: Value, record_id: str | None = None) -> Revision:
        """Add a record, or with an id from `id_of` or from this shelf, replace one."""
        found = await self._vault.unchecked_ledger.head(record_id) if record_id else None
        now = self._vault.now
        content = Content(
            kind="card",
            data=msgspec.to_builtins(value),
            holder=self._holder,
            shelf=self._name,
            created_at=found.content.created_at if found and found.content else now,
            updated_at=now,
        )
        head = Revision(found.stamp, found.content or content) if found else None
        return (await self._vault.save_all([(Draft(content, asset=record_id), head)]))[0]

    def _records(self, found: Iterable[StoredRevision]) -> list[ShelfRecord[Value]]:
        return [
            ShelfRecord(
                wire.convert(past.content.data, self._shape), Revision(past.stamp, past.content)
            )
            for past in found
            if past.content and past.content.shelf == self._name and not past.stamp.deleted
        ]

    def _hashed(self, *parts: str) -> str:
        named = msgspec.json.encode(("shelf", self._holder, *parts))
        return self._vault.storage.keys.fingerprint(named)[:10].hex()
