"""One vault's vectors in memory, and how their verdict is fused with the keywords'."""

import asyncio
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from center.search.embedder import Embedder
from center.search.keywords import KeywordIndex
from center.search.model import Encoded
from center.search.neighbours import SHARES, Scores
from center.search.text import query_terms
from center.vault.ledger import Ledger

_BATCH = 512
_WORTH_WAITING_FOR, _LONGEST_WAIT = 512, 2.0
_KEYWORD_WEIGHT = 0.35
_UNRELATED_TEXTS = 0.2  # Below this cosine, only a keyword can make a note a result.
_UNRELATED_TOKENS = 0.3
_FIRST_PASS_WEIGHT = 0.15


class Meanings:
    def __init__(self, vault: str, embedder: Embedder, keywords: KeywordIndex) -> None:
        self.embedder = embedder
        self.missing: dict[str, int] = {}
        """Notes whose vectors are not here yet, the oldest first, each with its sequence."""
        self._vault = vault
        self._keywords = keywords
        self._vectors = array("f")
        self._owners = array("q")
        self.encode = partial(embedder.encoded, vault)

    async def await_recent(self) -> None:
        """What was just saved is worth a moment. A whole vault's re-embedding is not."""
        if self.missing:
            self.embedder.wake(self._vault)
            if len(self.missing) <= _WORTH_WAITING_FOR:
                await self.embedder.settle(self._vault, _LONGEST_WAIT)

    async def load(self, ledger: Ledger) -> None:
        """Vectors are computed in order, so a batch with none means that the rest have none."""
        while ids := list(islice(self.missing, _BATCH)):
            stored = await self.embedder.load(ledger, ids)
            current = {a: raw for a, (at, raw) in stored.items() if self.missing[a] == at}
            for asset, raw in current.items():
                vectors = np.frombuffer(raw, "<f2").astype(np.float32)
                self._vectors.frombytes(vectors.tobytes())
                count = len(vectors) // self.embedder.model.dimensions
                self._owners.extend([self._keywords.slots[asset]] * count)
                del self.missing[asset]
            if not current:
                return

    def fused(self, query: Encoded, keyword_scores: Scores, *, trusted: bool) -> Scores:
        """If the model is not `trusted` with this query, it only adds results after the others."""
        keywords = keyword_scores / max(float(keyword_scores.max(initial=0)), 1e-6)
        cosines = np.full(len(keywords), -1, np.float32)
        vectors = np.frombuffer(self._vectors, np.float32).reshape(-1, len(query.whole))
        np.maximum.at(cosines, np.frombuffer(self._owners, np.int64), vectors @ query.whole)
        by_meaning = cosines * (cosines >= _UNRELATED_TEXTS)
        if not trusted:
            return np.where(keywords > 0, 1 + keywords, by_meaning)
        # A note that has no vector yet is taken to be as close as its keywords suggest.
        guessed = keywords * max(float(cosines.max(initial=0)), _UNRELATED_TEXTS)
        cosines = np.where(cosines == -1, guessed, np.maximum(cosines, 0))
        return np.where(keywords > 0, _KEYWORD_WEIGHT * keywords + cosines, by_meaning)

    async def reranked(
        self, query: Encoded, slots: Sequence[int], scores: Scores, texts: Callable[[], list[str]]
    ) -> Scores:
        """Late interaction: each query token is matched with its closest token in each text."""

        def closest() -> NDArray[np.float32]:
            ours = query.tokens.astype(np.float32)
            each = [ours @ self.encode(text).tokens.astype(np.float32).T for text in texts()]
            return np.array([similarities.max(axis=1) for similarities in each])

        places, weights = np.array(slots), self._token_weights(query)
        matches = own = await asyncio.to_thread(closest)
        lent = np.maximum(own - _UNRELATED_TOKENS, 0)
        lent *= self._keywords.postings.neighbours.relatedness(places)[:, None]
        for distance, share in SHARES.items():
            takers, lenders = np.nonzero(places[:, None] == places + distance)
            borrowed = np.zeros_like(own)
            borrowed[takers] = (share * lent[lenders] + _UNRELATED_TOKENS) * (lent[lenders] > 0)
            matches = np.maximum(matches, borrowed)
        reranked: Scores = matches @ weights + _FIRST_PASS_WEIGHT * scores
        return reranked

    def _token_weights(self, query: Encoded) -> Scores:
        """A rare word counts more, and no more for being cut into several tokens."""
        pieces = Counter(query.words)

        def weight(word: str) -> float:
            rarities = map(self._keywords.rarity, query_terms(word, stop_words=False))
            return float(0.3 + (max(rarities, default=0) / pieces[word]) ** 0.5)

        weights = np.array([weight(word) if word else 0 for word in query.words], np.float32)
        return weights / max(float(weights.sum()), 1e-6)
