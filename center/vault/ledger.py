"""Reads one vault's revisions, with no check of who is asking. Operations use a `Vault`."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Select,
    bindparam,
    case,
    exists,
    false,
    func,
    not_,
    or_,
    select,
    tuple_,
)

from center.errors import Corrupt, TooLarge
from center.ports import constant, large
from center.store.tables import assets, revisions
from center.vault.content import Content, project_key
from center.vault.labels import Selection, blinded, labels_of
from center.vault.large_reads import turn_to_open
from center.vault.revision import (
    STAMP_COLUMNS,
    Revision,
    RevisionStamp,
    StoredRevision,
    StoredRow,
    damaged,
    decode_content,
    opened_content,
    opened_part,
)
from center.vault.storage import VaultStorage

logger = logging.getLogger(__name__)

PAGE_BYTES = 8 * 1024 * 1024
_ABRIDGED_PAGE_BYTES = 32 * PAGE_BYTES  # It bounds the time, since little is kept.
_SMALL = 64 * 1024
# A large body is left behind, to be fetched by itself and opened off the event loop.
_LENGTH = func.length(revisions.c.sealed)
_CONTENT = [case((_LENGTH <= _SMALL, revisions.c.sealed)).label("sealed"), _LENGTH.label("length")]
_IN_VAULT = revisions.c.vault == bindparam("vault")
_ASSET_IN_VAULT = assets.c.vault == bindparam("vault")
STAMPS = select(revisions.c.asset, *STAMP_COLUMNS).where(_IN_VAULT)
_PAST = STAMPS.add_columns(*_CONTENT, false().label("rewound"))
_later = revisions.alias("later")
# A head that was pointed back at an older revision would open, and give content that is stale.
_REWOUND = exists().where(
    _later.c.vault == revisions.c.vault,
    _later.c.asset == revisions.c.asset,
    _later.c.position > revisions.c.position,
)
# The asset's id comes from the head, so a head that points at another asset's row does not open.
_HEADS = (
    select(assets.c.id.label("asset"), *STAMP_COLUMNS, assets.c.updated_at, assets.c.written_at)
    .add_columns(*_CONTENT, _REWOUND.label("rewound"))
    .join_from(
        assets,
        revisions,
        (revisions.c.vault == assets.c.vault) & (revisions.c.sequence == assets.c.sequence),
    )
    .where(assets.c.vault == bindparam("vault"))
)
_HEAD = constant(_HEADS.where(assets.c.id == bindparam("asset")))
_SOME_HEADS = constant(_HEADS.where(assets.c.id.in_(bindparam("assets", expanding=True))))
_SAME_TEXT = _HEADS.where(assets.c.fingerprint == bindparam("fingerprint"))
_CHANGES = constant(
    _HEADS.where(assets.c.sequence > bindparam("after"))
    .order_by(assets.c.sequence)
    .limit(bindparam("limit"))
)

Place = tuple[int, int]
"""Where an asset stands in a listing: its time, then its sequence."""


@dataclass(frozen=True)
class Ledger(VaultStorage):
    max_body: int | None = None
    """Cut each body to this many characters as it is read. What is cut must never be saved."""

    async def head(self, asset: str) -> StoredRevision | None:
        found = await self._open(await self._rows(_HEAD, asset=asset)) if _is_id(asset) else []
        return found[0] if found else None

    async def heads(
        self, ids: Sequence[str], max_bytes: float = math.inf
    ) -> dict[str, StoredRevision]:
        rows = await self._rows(_SOME_HEADS, assets=list(filter(_is_id, ids))) if ids else []
        if sum(map(self._kept_of, rows)) > max_bytes:
            raise TooLarge(
                "Together these hold over {mib} MiB. Ask for fewer.", mib=max_bytes // 2**20
            )
        return {head.stamp.asset: head for head in await self._open(rows)}

    async def with_same_text(self, content: Content) -> list[StoredRevision]:
        """Assets with the same kind, project, title and body."""
        return await self._open(await self._rows(_SAME_TEXT, fingerprint=self.fingerprint(content)))

    async def holders(self) -> list[Revision]:
        """The memories and cards that refer to credentials, those in the trash included."""
        query = _HEADS.where(
            assets.c.shelf == "", not_(assets.c.ordinary), assets.c.kind.in_(("memory", "card"))
        )
        found = []
        for row in await self._rows(query):  # One by one, since each may be large.
            [head] = await self._open([row])
            if head.content and head.content.secret_refs:
                found.append(Revision(head.stamp, head.content))
        return found

    async def changes(self, after: int, limit: int) -> list[StoredRevision]:
        """The heads that have moved since that point in the vault's sequence."""
        return await self._open(
            self._one_page(await self._rows(_CHANGES, after=after, limit=limit))
        )

    async def newest(
        self,
        wanted: Selection,
        *,
        ordinary: bool,
        before: Place | None,
        limit: int,
        projects: Sequence[str] = (),
        offset: int = 0,
    ) -> tuple[list[StoredRevision], Place | None]:
        """A page of heads, and where the next one starts. `projects` spares reading most others."""
        time = _time_of(wanted)
        place = (time, assets.c.sequence)
        named = [label for name in projects for label in Selection(project=name).labels()]
        within = [assets.c.labels.contains(blinded(self.keys, label)) for label in named]
        query = _HEADS.where(
            *([or_(*within)] if within else []),
            *([tuple_(*place) < before] if before else []),
            *self._selecting(wanted, ordinary),
        ).order_by(*(part.desc() for part in place))
        rows = await self._rows(query.offset(offset or None).limit(limit + 1))
        page = self._one_page(rows[:limit])
        heads = [
            head
            for head in await self._open(page)
            if head.content and wanted.matches(labels_of(Revision(head.stamp, head.content)))
        ]
        if len(page) == len(rows):
            return heads, None
        return heads, (getattr(page[-1], time.name), page[-1].sequence)

    async def count(self, wanted: Selection, *, ordinary: bool) -> int:
        """Count heads by their stored labels, without opening any."""
        counted = _HEADS if wanted.deleted else select(assets).where(_ASSET_IN_VAULT)
        query = counted.with_only_columns(func.count()).where(*self._selecting(wanted, ordinary))
        return int((await self._rows(query))[0][0])

    def _selecting(self, wanted: Selection, ordinary: bool) -> list[ColumnElement[bool]]:
        time, now = _time_of(wanted), wanted.current_at
        either = [assets.c.labels.contains(blinded(self.keys, a)) for a in wanted.alternatives()]
        return [
            *([or_(*either)] if either else []),
            assets.c.shelf == "",
            assets.c.deleted == wanted.deleted,
            *(assets.c.labels.contains(blinded(self.keys, label)) for label in wanted.labels()),
            *([revisions.c.sealed.is_not(None)] if wanted.deleted else []),
            *([assets.c.ordinary] if ordinary else []),
            *([assets.c.id.not_in(wanted.excluded)] if wanted.excluded else []),
            *([time >= wanted.since] if wanted.since is not None else []),
            *([time <= wanted.until] if wanted.until is not None else []),
            *([not_(assets.c.outdated_at.between(1, now))] if now is not None else []),
        ]

    async def shelved(
        self, holder: str, shelf: str, after: int, limit: int, *, latest: bool
    ) -> list[StoredRevision]:
        order = assets.c.sequence.desc() if latest else assets.c.sequence
        query = _HEADS.where(*_on_shelf(holder, shelf, after)).order_by(order).limit(limit)
        found = await self._open(self._one_page(await self._rows(query)))
        return found[::-1] if latest else found

    async def count_shelved(self, holder: str, shelf: str, after: int) -> int:
        query = select(func.count()).where(assets.c.vault == bindparam("vault"))
        return int((await self._rows(query.where(*_on_shelf(holder, shelf, after))))[0][0])

    async def stamps(self, *which: ColumnElement[bool]) -> list[RevisionStamp]:
        rows = await self._rows(STAMPS.where(*which))
        return sorted(map(RevisionStamp.of, rows), key=lambda stamp: stamp.sequence)

    async def past(self, *which: ColumnElement[bool]) -> list[StoredRevision]:
        return await self._open(await self._rows(_PAST.where(*which)))

    async def history(self, asset: str, before: int | None, limit: int) -> list[StoredRevision]:
        """The latest revisions before that position, the oldest first."""
        query = _PAST.where(revisions.c.asset == asset)
        query = query.where(revisions.c.position < before) if before else query
        rows = await self._rows(query.order_by(revisions.c.position.desc()).limit(limit))
        return (await self._open(self._one_page(rows)))[::-1]

    async def bytes_of(self, stamp: RevisionStamp) -> bytes:
        sealed = await self.column(revisions.c.sealed_bytes, stamp)
        return await asyncio.to_thread(opened_part, self.keys, stamp, "bytes", sealed)

    async def column(self, column: ColumnElement[bytes], stamp: RevisionStamp) -> bytes | None:
        query = large(select(column).where(_IN_VAULT, revisions.c.sequence == stamp.sequence))
        return (await self.sql.execute(query, {"vault": self.vault})).scalar()

    @asynccontextmanager
    async def opened(self, stamp: RevisionStamp) -> AsyncIterator[Content | None]:
        """Lend a revision's whole content, in its turn among large reads. None if it is gone."""
        query = select(_LENGTH).where(_IN_VAULT, revisions.c.sequence == stamp.sequence)
        length = (await self.sql.execute(query, {"vault": self.vault})).scalar()
        async with turn_to_open(length or 0):
            try:
                content = await self._open_large(stamp)
            except Corrupt:
                content = None
            yield content

    def fingerprint(self, content: Content) -> bytes:
        parts = (content.kind, project_key(content.project), content.title, content.body.strip())
        return self.keys.fingerprint(msgspec.json.encode(parts))

    async def _rows(self, query: Select[*tuple[Any, ...]], **values: object) -> Sequence[StoredRow]:
        return (await self.sql.execute(query, {"vault": self.vault, **values})).all()

    async def _open(self, rows: Sequence[StoredRow]) -> list[StoredRevision]:
        """Decrypt rows. A damaged one is only marked, so that it does not hide the rest."""
        found = []
        for row in rows:
            stamp, (sealed, length, is_rewound) = RevisionStamp.of(row), row[-3:]
            try:
                if is_rewound:
                    raise damaged(stamp.asset)
                if length is None:
                    content = None
                elif sealed is not None:
                    content = opened_content(self.keys, stamp, sealed).abridged(self.max_body)
                elif self.max_body is None:  # No turn: a writer must not wait for searches.
                    content = await self._open_large(stamp)
                else:
                    async with turn_to_open(length):
                        content = (await self._open_large(stamp)).abridged(self.max_body)
                found.append(StoredRevision(stamp, content))
            except Corrupt as error:
                logger.error("%s", error)
                found.append(StoredRevision(stamp, None, damaged=True))
        return found

    async def _open_large(self, stamp: RevisionStamp) -> Content:
        sealed = await self.column(revisions.c.sealed, stamp)
        plain = await asyncio.to_thread(opened_part, self.keys, stamp, "content", sealed)
        del sealed
        return await asyncio.to_thread(decode_content, plain)

    def _kept_of(self, row: StoredRow) -> int:
        length: int = row.length or 0
        return length if self.max_body is None else min(length, max(self.max_body, _SMALL))

    def _one_page(self, rows: Sequence[StoredRow]) -> Sequence[StoredRow]:
        """Keep as many rows as fit in a bounded amount of memory, and always the first."""
        kept = read = 0
        for count, row in enumerate(rows):
            kept, read = kept + self._kept_of(row), read + (row.length or 0)
            if count and (kept > PAGE_BYTES or read > _ABRIDGED_PAGE_BYTES):
                return rows[:count]
        return rows


def _time_of(wanted: Selection) -> Column[int]:
    return assets.c.written_at if wanted.by_text_time else assets.c.updated_at


def _is_id(text: str) -> bool:
    """Say whether text can be looked up. An import can name NUL, which PostgreSQL refuses."""
    return "\0" not in text


def _on_shelf(holder: str, shelf: str, after: int) -> list[ColumnElement[bool]]:
    place = [assets.c.holder == holder, assets.c.shelf == shelf]
    return [*place, assets.c.sequence > after, not_(assets.c.deleted)]
