"""The sealed parts of a vault's indexes in the database, each for a stretch of its sequence.

They are a cache. A part that is missing or does not open is a gap, to be read from the ledger.
"""

import asyncio
import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

import msgspec
from sqlalchemy import ColumnElement, delete, func, insert, select

from center.errors import Corrupt
from center.ports import Sql, large
from center.store.keys import seal, unseal
from center.store.tables import index_parts, revisions
from center.vault.ledger import Ledger

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

logger = logging.getLogger(__name__)

VERSION = 2
"""Raise it with any change to a part's layout, or to the terms that a text gives."""
FENCED = "fence:"
_MAX_FENCES = 16


class Part(Protocol):
    until: int
    is_full: bool

    @property
    def sequences(self) -> "NDArray[np.int64]":
        """The revisions that it holds something of."""


AnyPart = TypeVar("AnyPart", bound=Part)


class Series(ABC, Generic[AnyPart]):
    """One kind of part, such as a fence's keywords, and how to make it."""

    name: str
    made_by: str
    """Whatever else than our own code decides what is in a part."""

    @abstractmethod
    async def read(
        self, after: int, until: int, previous: AnyPart | None, check_wanted: Callable[[], None]
    ) -> AnyPart:
        """Make the part that follows `previous`. It may end early."""

    @abstractmethod
    def decode(self, raw: bytes) -> AnyPart: ...


@dataclass(frozen=True)
class Span:
    after: int
    until: int
    is_full: bool


class KeptParts(Generic[AnyPart]):
    def __init__(self, ledger: Ledger, series: Series[AnyPart]) -> None:
        self.ledger = ledger
        self.series = series
        self._format = f"{VERSION} {sys.byteorder} {series.made_by}"
        self._its = index_parts.c.vault == ledger.vault, index_parts.c.series == series.name

    async def spans(self, end: int) -> list[Span]:
        """List the parts of today's format that the vault's sequence has reached, in order."""
        columns = index_parts.c["after_sequence", "until_sequence", "is_full"]
        usable = index_parts.c.format == self._format, index_parts.c.until_sequence <= end
        query = select(*columns).where(*self._its, *usable).order_by(index_parts.c.until_sequence)
        spans: list[Span] = []
        for span in (Span(*row) for row in await self.ledger.sql.execute(query)):
            if (spans[-1].until if spans else 0) <= span.after < span.until:
                spans.append(span)
        return spans

    async def open(self, span: Span) -> AnyPart | None:
        sql = self.ledger.sql
        which = *self._its, index_parts.c.until_sequence == span.until
        sealed = (await sql.execute(large(select(index_parts.c.sealed).where(*which)))).scalar()
        if sealed is None:
            return None
        context = await self._context(span.after, span.until)
        try:
            return await asyncio.to_thread(
                lambda: self.series.decode(unseal(self.ledger.keys.content, sealed, context))
            )
        except (Corrupt, msgspec.DecodeError):
            logger.warning("a part of a search index does not open, and is made again")
            return None

    async def sealed(self, after: int, part: AnyPart) -> bytes:
        key, context = self.ledger.keys.content, await self._context(after, part.until)
        return await asyncio.to_thread(lambda: seal(key, msgspec.msgpack.encode(part), context))

    async def store(self, transaction: Sql, after: int, part: AnyPart, sealed: bytes) -> bool:
        """Put a part in place of those that it overlaps, unless it holds what has been erased.

        An erasure, on any replica, either comes first and is seen here, or deletes the part.
        """
        stretch = revisions.c.sequence > after, revisions.c.sequence <= part.until
        gone = select(revisions.c.sequence).where(
            revisions.c.vault == self.ledger.vault, *stretch, revisions.c.sealed.is_(None)
        )
        if set((await transaction.execute(gone)).scalars()) & set(part.sequences.tolist()):
            return False
        overlaps = index_parts.c.until_sequence > after, index_parts.c.after_sequence < part.until
        await transaction.execute(delete(index_parts).where(*self._its, *overlaps))
        row = {"vault": self.ledger.vault, "series": self.series.name, "format": self._format}
        span = {"after_sequence": after, "until_sequence": part.until, "is_full": part.is_full}
        await transaction.execute(insert(index_parts), {**row, **span, "sealed": sealed})
        if self.series.name.startswith(FENCED):
            await transaction.execute(delete(index_parts).where(*self._of_old_fences()))
        return True

    def _of_old_fences(self) -> tuple[ColumnElement[bool], ...]:
        """Callers can make up fences without end, so only the furthest along are kept."""
        others = (
            index_parts.c.vault == self.ledger.vault,
            index_parts.c.series.startswith(FENCED),
            index_parts.c.series != self.series.name,
        )
        names = select(index_parts.c.series).where(*others).group_by(index_parts.c.series)
        latest = names.order_by(func.max(index_parts.c.until_sequence).desc())
        return *others, index_parts.c.series.not_in(latest.limit(_MAX_FENCES - 1).correlate(None))

    async def _context(self, after: int, until: int) -> bytes:
        """The last revision's random id ties a part to this history, and not to a restored one."""
        vault = self.ledger.vault
        query = select(revisions.c.id).filter_by(vault=vault, sequence=until)
        last = (await self.ledger.sql.execute(query)).scalar()
        place = vault, self.series.name, self._format, after, until, last
        return msgspec.json.encode(("memories/index-part/v1", *place))
