"""The audit log: appended in the transaction of the change that it records."""

import asyncio
from typing import Annotated, Any

import msgspec
from msgspec import Meta, structs
from nacl.signing import SigningKey
from sqlalchemy import ColumnElement, Row, insert, select

from center.access import chain
from center.access.chain import Entry, Event, Head, Point
from center.access.messages import PAGE as PAGE
from center.access.messages import Entries as Entries
from center.access.principal import Principal
from center.errors import Corrupt
from center.ports import Sql
from center.store.store import Store
from center.store.tables import audit
from center.store.vaults import VaultName

After = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Limit = Annotated[int, Meta(ge=1, le=10_000)]

_LAST = select(audit.c.sequence, audit.c.hash).order_by(audit.c.sequence.desc()).limit(1)
_decode_event = msgspec.json.Decoder(Event).decode


async def append(transaction: Sql, now: int, event: Event, by: Principal | None = None) -> None:
    if by:
        event = structs.replace(
            event,
            actor=event.actor or by.subject,
            issued_by=event.issued_by or by.issued_by,
            via_grant=by.grant,
        )
    last, previous = (await transaction.execute(_LAST)).first() or (0, None)
    fields = event.canonical()
    row = {
        "sequence": last + 1,
        "timestamp": now,
        "prev_hash": previous,
        "hash": chain.entry_hash(last + 1, now, previous, fields),
        "vault": event.vault,
        "fields": fields,
    }
    await transaction.execute(insert(audit), row)


class AuditLog:
    def __init__(self, store: Store) -> None:
        self._store = store
        # It decrypts nothing, so it outlasts a lock, and the log can be verified during one.
        self._key = SigningKey(store.derive_key("audit-head"))
        self._verified = Point()
        self._verifying = asyncio.Lock()

    async def verify(self) -> Point:
        """Check what was added since the last time, and that the last point is still there."""
        async with self._verifying:
            known = self._verified
            if known.sequence:
                query = select(audit.c.hash).where(audit.c.sequence == known.sequence)
                if (await self._store.execute(query)).scalar() != known.hash:
                    raise Corrupt("The audit log is broken: it was cut short or rewritten.")
            while entries := await self._read(self._verified.sequence, PAGE):
                self._verified = chain.follow(self._verified, entries)
            return self._verified

    async def head(self) -> Head:
        point = await self.verify()
        return Head(point.sequence, point.hash).signed(self._key)

    async def page(self, vault: VaultName | None, after: int, limit: int) -> Entries:
        verified = await self.verify()
        which = [audit.c.sequence <= verified.sequence]
        entries = await self._read(
            after, limit, *which, *([audit.c.vault == vault.name] if vault else [])
        )
        # These may have been verified long ago, so what is served is checked again.
        if vault or not entries:
            for entry in entries:
                chain.check_entry(entry)
        else:
            chain.follow(Point(after, entries[0].prev_hash), entries)
        return Entries(entries, entries[-1].sequence if len(entries) == limit else None)

    async def _read(self, after: int, limit: int, *which: ColumnElement[bool]) -> list[Entry]:
        query = select(audit).where(audit.c.sequence > after, *which)
        rows = await self._store.execute(query.order_by(audit.c.sequence).limit(limit))
        return [_entry(row) for row in rows]


def _entry(row: Row[*tuple[Any, ...]]) -> Entry:
    try:
        event = _decode_event(row.fields)
    except msgspec.DecodeError:
        event = None
    if event is None or event.vault != row.vault:
        raise Corrupt(
            "The audit log is broken: entry {sequence} was edited.", sequence=row.sequence
        )
    return Entry(
        *structs.astuple(event),
        sequence=row.sequence,
        timestamp=row.timestamp,
        prev_hash=row.prev_hash,
        hash=row.hash,
    )
