"""The encrypted record of each long operation that has committed some of its steps."""

from collections.abc import Collection
from contextlib import suppress

import msgspec
from sqlalchemy import delete, insert, select

from center.errors import Corrupt
from center.store.keys import seal, unseal
from center.store.tables import unfinished
from center.vault.vault import Vault


class Unfinished(msgspec.Struct, frozen=True):
    op: str
    request: bytes
    is_shared: bool
    """It concerns the whole vault, so anyone with the rights carries it on, not only its caller."""
    run: str
    """Tells the run that has it from an earlier one, which must then stop."""
    done: int
    total: int
    stepped_at: int
    state: bytes


class UnfinishedLog:
    def __init__(self, vault: Vault) -> None:
        self._vault, self._storage = vault, vault.storage
        self._in_vault = unfinished.c.vault == vault.storage.vault

    def id_of(self, request: bytes, *, is_shared: bool) -> str:
        """Name the record that this request has, when this caller sends it."""
        author = self._vault.caller.author
        whose = None if is_shared else (author.subject, author.connection, self._vault.fence)
        named = msgspec.json.encode(("unfinished", whose, request))
        return self._storage.keys.fingerprint(named).hex()

    async def all(self) -> dict[str, Unfinished]:
        """Read every caller's records, by id. A damaged one is left out, and stops no other."""
        found, key = {}, self._storage.keys.content
        for row in await self._storage.sql.execute(select(unfinished).where(self._in_vault)):
            with suppress(Corrupt):
                plain = unseal(key, row.sealed, self._context(row.id))
                found[row.id] = msgspec.msgpack.decode(plain, type=Unfinished)
        return found

    async def keep_only(self, record_ids: Collection[str]) -> None:
        others = self._in_vault, unfinished.c.id.not_in(record_ids)
        await self._storage.sql.execute(delete(unfinished).where(*others))

    async def put(self, record_id: str, record: Unfinished) -> None:
        plain = msgspec.msgpack.encode(record)
        sealed = seal(self._storage.keys.content, plain, self._context(record_id))
        await self.remove(record_id)
        row = {"vault": self._storage.vault, "id": record_id, "sealed": sealed}
        await self._storage.sql.execute(insert(unfinished), row)

    async def remove(self, record_id: str) -> None:
        """A run that still has the record stops at its next step."""
        its_row = delete(unfinished).where(self._in_vault, unfinished.c.id == record_id)
        await self._storage.sql.execute(its_row)

    def _context(self, record_id: str) -> bytes:
        return msgspec.json.encode(("memories/unfinished/v1", self._storage.vault, record_id))
