"""One vault's index, caught up from its change sequence."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from center.search.embedder import Embedder
from center.search.filter import Filter
from center.search.keywords import KeywordIndex, analyzed, best
from center.search.neighbours import Scores
from center.search.snippets import passage
from center.search.text import Analyzer, query_terms
from center.vault.ledger import Ledger
from center.vault.revision import Past, Revision

if TYPE_CHECKING:
    from center.search.meaning import Meanings

_BATCH = 256
_WORTH_A_THREAD = 64 * 1024
_RERANKED_PASSAGE = 480
_RERANKED_CHARACTERS = 5000  # About 100 ms of one core.

Ranking = dict[str, float]
"""Assets and their scores, the best first."""


class VaultIndex:
    def __init__(self, embedder: Embedder | None) -> None:
        self.keywords = KeywordIndex()
        self.used_at = 0.0
        self._meanings: Meanings | None = None
        self._analyzer = Analyzer()
        self._sequence = 0
        self._catching_up = asyncio.Lock()
        if embedder:
            from center.search import meaning  # It needs the `semantic` extra.

            self._meanings = meaning.Meanings(embedder, self.keywords)

    async def catch_up(self, ledger: Ledger) -> None:
        async with self._catching_up:
            while changes := await ledger.changes(self._sequence, _BATCH):
                await self._apply(changes)

    def by_keywords(self, query: str, wanted: Filter, limit: int, *, exact: bool) -> Ranking:
        return self._ranking(self._keyword_scores(query, exact=exact), wanted, limit)

    async def by_meaning(self, ledger: Ledger, query: str, wanted: Filter, limit: int) -> Ranking:
        """Keywords fused with meaning, where there is a model."""
        meanings = self._meanings
        if meanings is None or not query_terms(query):
            return self.by_keywords(query, wanted, limit, exact=False)
        encoded = await asyncio.to_thread(meanings.encode, query)
        if meanings.missing:
            await meanings.await_recent(ledger.vault)
            async with self._catching_up:
                await meanings.load(ledger)
        scores = self._keyword_scores(query, exact=False)
        trusted = meanings.embedder.model.understands(query)
        return self._ranking(meanings.fused(encoded, scores, trusted=trusted), wanted, limit)

    def can_rerank(self, query: str) -> bool:
        return self._meanings is not None and self._meanings.embedder.model.understands(query)

    async def rerank(self, query: str, ranking: Ranking, heads: Sequence[Revision]) -> Ranking:
        """Read as many of the best as the time allows, closely. The rest follow in their order."""
        slots, left, read = self.keywords.slots, _RERANKED_CHARACTERS, []
        for head in heads:
            left -= min(len(head.content.title) + len(head.content.body), _RERANKED_PASSAGE)
            if left >= 0 and head.stamp.asset in slots:
                read.append(head)
        if self._meanings is None or not read:
            return ranking
        ids, terms = [head.stamp.asset for head in read], query_terms(query)

        def texts() -> list[str]:
            contents = (head.content for head in read)
            return [
                f"{' '.join((c.title, *c.aliases, *c.tags))[:200]}\n"
                f"{passage(c.body, terms, _RERANKED_PASSAGE)}".strip()
                for c in contents
            ]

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

    async def _apply(self, changes: Sequence[Past]) -> None:
        missing = self._meanings.missing if self._meanings else {}
        for change in changes:
            stamp, content = change.stamp, change.content
            self.keywords.remove(stamp.asset)
            missing.pop(stamp.asset, None)
            if content and content.is_ordinary and not stamp.deleted:
                if len(content.body) > _WORTH_A_THREAD:
                    terms, length = await asyncio.to_thread(analyzed, self._analyzer, content)
                else:
                    terms, length = analyzed(self._analyzer, content)
                self.keywords.add(stamp.asset, content, terms, length)
                missing[stamp.asset] = stamp.sequence
            self._sequence = stamp.sequence
