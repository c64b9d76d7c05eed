"""One vault's index, caught up from its change sequence."""

import asyncio
from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from center.search.embedder import Embedder, headed, prose
from center.search.filter import Filter
from center.search.keywords import KeywordIndex, best
from center.search.neighbours import Scores
from center.search.snippets import passage
from center.search.text import PIECE, pieces, query_terms
from center.search.vocabulary import Numbering
from center.vault.content import Content
from center.vault.ledger import Ledger
from center.vault.revision import Revision, StoredRevision

if TYPE_CHECKING:
    from center.search.meaning import Meanings

_BATCH = 64  # Few enough for SQLite to read without a trip to a thread.
_RERANKED_PASSAGE = 480
_RERANKED_CHARACTERS = 5000  # About 100 ms of one core.

Ranking = dict[str, float]
"""Assets and their scores, the best first."""


class VaultIndex:
    def __init__(self, vault: str, embedder: Embedder | None) -> None:
        self.keywords = KeywordIndex()
        self.used_at = 0.0
        self._meanings: Meanings | None = None
        self._numbering = Numbering(self.keywords.postings.vocabulary)
        self._sequence = 0
        self._read_this_turn = 0
        self._catching_up = asyncio.Lock()
        if embedder:
            from center.search import meaning  # It needs the `semantic` extra.

            self._meanings = meaning.Meanings(vault, embedder, self.keywords)

    async def catch_up(self, ledger: Ledger) -> None:
        async with self._catching_up:
            while changes := await ledger.changes(self._sequence, _BATCH):
                await self._apply(changes)
                if len(changes) == _BATCH:
                    await asyncio.sleep(0)

    def by_keywords(self, query: str, wanted: Filter, limit: int, *, exact: bool) -> Ranking:
        return self._ranking(self._keyword_scores(query, exact=exact), wanted, limit)

    async def by_meaning(self, ledger: Ledger, query: str, wanted: Filter, limit: int) -> Ranking:
        """Keywords fused with meaning, where there is a model."""
        meanings = self._meanings
        if meanings is None or not query_terms(query):
            return self.by_keywords(query, wanted, limit, exact=False)
        encoded = await asyncio.to_thread(meanings.encode, query)
        if meanings.missing:
            await meanings.await_recent()
            async with self._catching_up:
                await meanings.load(ledger)
        scores = self._keyword_scores(query, exact=False)
        trusted = meanings.embedder.model.understands(query)
        return self._ranking(meanings.fused(encoded, scores, trusted=trusted), wanted, limit)

    def meant_by(self, query: str) -> dict[str, float]:
        """Its terms, and the words that it misspells or leaves unfinished."""
        terms = query_terms(query)
        readings = self.keywords.readings(terms, exact=False)
        return {term: weight for meant in readings for term, weight in meant.items()} | terms

    def can_rerank(self, query: str) -> bool:
        return self._meanings is not None and self._meanings.embedder.model.understands(query)

    async def rerank(self, query: str, ranking: Ranking, heads: Sequence[Revision]) -> Ranking:
        """Read as many of the best as the time allows, closely. The rest follow in their order."""
        slots, left, read = self.keywords.slots, _RERANKED_CHARACTERS, []
        for head in heads:
            left -= min(len(head.content.title) + len(prose(head.content)), _RERANKED_PASSAGE)
            if left >= 0 and head.stamp.asset in slots:
                read.append(head)
        if self._meanings is None or not read:
            return ranking
        ids, terms = [head.stamp.asset for head in read], self.meant_by(query)

        def texts() -> list[str]:
            contents = (head.content for head in read)
            return [headed(c, passage(prose(c), terms, _RERANKED_PASSAGE)) for c in contents]

        first = np.array([ranking[asset] for asset in ids], np.float32)
        encoded = self._meanings.encode(query)
        scores = await self._meanings.reranked(encoded, [slots[a] for a in ids], first, texts)
        closely = dict(sorted(zip(ids, scores.tolist(), strict=True), key=lambda pair: -pair[1]))
        scale = max(float(scores.min()), 0) / float(first.min())
        return closely | {a: score * scale for a, score in ranking.items() if a not in closely}

    def _keyword_scores(self, query: str, *, exact: bool) -> Scores:
        readings = self.keywords.readings(query_terms(query), exact=exact)
        return self.keywords.scores(readings, borrow=not exact)

    def _ranking(self, scores: Scores, wanted: Filter, limit: int) -> Ranking:
        slots = best(scores, self.keywords.allowed(wanted), limit)
        return {self.keywords.assets[slot]: float(scores[slot]) for slot in slots}

    async def _apply(self, changes: Sequence[StoredRevision]) -> None:
        missing = self._meanings.missing if self._meanings else {}
        for change in changes:
            stamp, content = change.stamp, change.content
            missing.pop(stamp.asset, None)
            if content and content.is_ordinary and not stamp.deleted:
                await self._add(stamp.asset, content)
                missing[stamp.asset] = stamp.sequence
            else:
                self.keywords.remove(stamp.asset)
            self._sequence = stamp.sequence

    async def _add(self, asset: str, content: Content) -> None:
        headline = await self._numbered(content.title, *content.aliases, *content.tags)
        plain = content.body, content.notes, content.category, content.project, *content.files
        self.keywords.add(asset, content, headline, await self._numbered(*plain))

    async def _numbered(self, *texts: str) -> "array[int]":
        """Their terms. However much text there is, other requests get their turns."""
        numbers = array("I")
        for piece in pieces("\n".join(texts)):
            numbers.frombytes(self._numbering.of(piece))
            self._read_this_turn += len(piece)
            if self._read_this_turn >= PIECE:
                self._read_this_turn = 0
                await asyncio.sleep(0)
        return numbers
