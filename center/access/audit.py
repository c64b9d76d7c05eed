"""The audit log: appended in the transaction of the change that it records."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta, structs
from nacl.signing import SigningKey
from sqlalchemy import ColumnElement, Row, func, insert, or_, select

from center.access import chain
from center.access.audit_query import NamePeriods, field, is_action, matching
from center.access.chain import Entry, Event, Head, Point
from center.access.messages import PAGE as PAGE
from center.access.messages import AuditFilter
from center.access.messages import Entries as Entries
from center.access.principal import Principal
from center.errors import Corrupt, NotFound
from center.ports import Sql, chain_end
from center.store.store import Store
from center.store.tables import audit
from center.store.vaults import VaultName, find_vault

After = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Limit = Annotated[int, Meta(ge=1, le=10_000)]

_MAX_CHOICES = 500
_LAST = chain_end(select(audit.c.sequence, audit.c.hash).order_by(audit.c.sequence.desc()).limit(1))
_decode_event = msgspec.json.Decoder(Event).decode


@dataclass(frozen=True)
class NewestEntries:
    entries: list[Entry]
    total: int
    """How many match, on all pages."""
    newer: int
    """How many of those are on earlier pages."""


@dataclass(frozen=True)
class Mentioned:
    """What a vault's log can be filtered by. In each list, the latest to appear comes first."""

    actions: list[str]
    people: list[str]
    secrets: list[str]


async def append(transaction: Sql, now: int, event: Event, by: Principal | None = None) -> None:
    if by:
        event = structs.replace(
            event,
            actor=event.actor or by.subject,
            issued_by=event.issued_by or by.issued_by,
            via_grant=by.grant,
        )
        if by.vault and event.vault == by.vault.name:  # It may have been renamed meanwhile.
            vault = await find_vault(transaction, by.vault.id)
            if vault is None:
                raise NotFound("There is no such vault.")
            event = structs.replace(event, vault=vault.name)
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
        self._periods = NamePeriods()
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
                self._periods.learn(entries)
            return self._verified

    async def head(self) -> Head:
        point = await self.verify()
        return Head(point.sequence, point.hash).signed(self._key)

    async def page(
        self, vault: VaultName | None, after: int, limit: int, wanted: AuditFilter | None = None
    ) -> Entries:
        filters = matching(wanted) if wanted else []
        entries = await self._read(after, limit, *await self._verified_rows(vault), *filters)
        # These may have been verified long ago, so what is served is checked again.
        if vault or filters or not entries:
            for entry in entries:
                chain.check_entry(entry)
        else:
            chain.follow(Point(after, entries[0].prev_hash), entries)
        return Entries(entries, entries[-1].sequence if len(entries) == limit else None)

    async def newest(
        self, vault: VaultName, wanted: AuditFilter, before: int | None, limit: int
    ) -> NewestEntries:
        which = [*await self._verified_rows(vault), *matching(wanted)]
        is_older = audit.c.sequence < (before or self._verified.sequence + 1)
        counts = select(func.count(), func.count().filter(~is_older)).where(*which)
        total, newer = (await self._store.execute(counts)).one()
        query = select(audit).where(*which, is_older).order_by(audit.c.sequence.desc())
        entries = [_entry(row) for row in await self._store.execute(query.limit(limit))]
        for entry in entries:
            chain.check_entry(entry)
        return NewestEntries(entries, total, newer)

    async def mentioned(self, vault: VaultName) -> Mentioned:
        its = await self._verified_rows(vault)

        async def values(name: str, *which: ColumnElement[bool]) -> list[str]:
            rows = select(field(name).label("value"), audit.c.sequence).where(*its, *which)
            value, sequence = rows.subquery().c
            query = select(value).group_by(value).order_by(func.max(sequence).desc())
            found = await self._store.execute(query.limit(_MAX_CHOICES))
            return list(filter(None, found.scalars()))

        # Other entries' subjects are devices and vaults.
        for_someone = or_(*map(is_action, ("member", "grant", "request")))
        people = dict.fromkeys([*await values("actor"), *await values("subject", for_someone)])
        secrets = await values("object", is_action("credential") | is_action("sealed"))
        return Mentioned(await values("action"), list(people), secrets)

    async def _verified_rows(self, vault: VaultName | None) -> list[ColumnElement[bool]]:
        verified = await self.verify()
        its = [self._periods.entries_of(vault)] if vault else []
        return [audit.c.sequence <= verified.sequence, *its]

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
