"""Ranks one vault's notes by meaning and keywords together."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial

import numpy as np
from numpy.typing import NDArray

from center.search.embedder import Embedder, chunks
from center.search.keywords import KeywordIndex, Mask
from center.search.model import Encoded
from center.search.neighbours import SHARES, Scores, Slots
from center.search.text import query_terms, terms_of
from center.search.vector_part import compacted
from center.search.vectors import Vectors
from center.vault.content import Content
from center.vault.ledger import Ledger

_BATCH = 512
_LONGEST_WAIT = 2.0
_KEYWORD_WEIGHT = 0.6
_LENT_MEANING = 0.4
_KEYWORDS_FOR_A_COSINE = 0.45
"""The share of a query's words that a note would match, on average, were it in their language."""
_LEAST_GUESS = 0.3
_UNTRUSTED_WEIGHT = 0.1
_RELATED_TOKENS = 0.2  # Above the model's usual cosine for unrelated ones.
_FIRST_PASS_WEIGHT = 0.3
_OTHER_LANGUAGE_TOKENS = 0.03
"""A word's translation is never quite as close as the word itself."""


class Meanings:
    def __init__(self, vault: str, embedder: Embedder, keywords: KeywordIndex) -> None:
        self.embedder = embedder
        self._vault = vault
        self._keywords = keywords
        self.vectors = Vectors(embedder.model.calibration)
        self.encode = partial(embedder.encoded, vault)

    @property
    def missing(self) -> bool:
        """Whether some note's vectors are not here yet."""
        return bool(self._lacking().any())

    def take(self, rows: NDArray[np.void]) -> None:
        """Add those of these compact vectors that are of revisions in the index, and lacking."""
        sequences, of = self._keywords.sequences, rows["sequence"]
        slots = np.minimum(sequences.searchsorted(of), len(sequences) - 1)
        wanted = (sequences[slots] == of) & self._lacking()[slots]
        self.vectors.extend(slots[wanted], rows if wanted.all() else rows[wanted])

    async def await_recent(self) -> None:
        """What was just saved is worth a moment. A whole vault's re-embedding is not."""
        if self.missing:
            self.embedder.wake(self._vault)
            await self.embedder.settle_recent(self._vault, _LONGEST_WAIT)

    async def load(
        self, ledger: Ledger, turn: asyncio.Lock | None = None, most_batches: float = math.inf
    ) -> None:
        """Vectors are computed in order, so a batch with none means that the rest have none.
        New saves are the exception, and the embedder names them.
        """
        keywords = self._keywords
        while most_batches > 0 and (lacking := self._lacking()).any():
            early = map(keywords.slots.get, self.embedder.done_early(self._vault))
            slots = np.flatnonzero(lacking)[:_BATCH].tolist()
            slots += (slot for slot in early if slot is not None and lacking[slot])
            wanted = {keywords.assets[slot]: keywords.sequences.item(slot) for slot in slots}
            stored = await self.embedder.load(ledger, list(wanted))
            current = [found for asset, found in stored.items() if found[0] == wanted[asset]]
            if not any(raw for _, raw in current):
                return
            await self._take_stored(current, turn or asyncio.Lock())
            most_batches -= 1

    async def add_now(self, asset: str, content: Content, turn: asyncio.Lock) -> None:
        """Embed a short note that was just saved. The embedder finds the result in the cache."""
        slot = self._keywords.slots.get(asset)
        if slot is not None and self._lacking()[slot] and len(parts := chunks(content)) == 1:
            encoded = await asyncio.to_thread(self.encode, parts[0])
            raw = encoded.whole.astype("<f2").tobytes()
            await self._take_stored([(self._keywords.sequences.item(slot), raw)], turn)

    async def _take_stored(self, stored: Sequence[tuple[int, bytes]], turn: asyncio.Lock) -> None:
        async with turn:
            self.take(compacted(stored, self.embedder.model.calibration.centre))

    def _lacking(self) -> Mask:
        live = self._keywords.live()
        return live & ~self.vectors.has_vector(len(live))

    async def any_answers(self, query: Encoded, texts: Iterable[str], common: Set[str]) -> bool:
        """Whether some word in one of the texts is close to what the query asks besides its
        `common` terms. A whole note about the right person is close to any question.
        """
        asked = self.vectors.centred(query.whole)
        if named := [at for at, word in enumerate(query.words) if common & {*terms_of(word or "")}]:
            # Every token of a text takes on some of its other words, a name included.
            name = query.tokens[named].astype(np.float32).mean(axis=0)
            asked = asked - name * (asked @ name / (name @ name))
            asked /= np.linalg.norm(asked)

        def answers(text: str) -> bool:
            cosines = self.encode(text).tokens.astype(np.float32) @ asked
            return bool(cosines.max() >= self.embedder.model.calibration.least_answering)

        return await asyncio.to_thread(any, map(answers, texts))

    def fused(
        self,
        query: Encoded,
        keyword_scores: Scores,
        *,
        trusted: bool,
        language: str = "",
        among: Mask | None = None,
    ) -> Scores:
        """If the model is not `trusted` with this query, it only adds results after the others."""
        live = self._keywords.live()
        among = live if among is None else among
        close = self.vectors.closeness(query.whole, live, among, keyword_scores)
        matches = keyword_scores > 0
        is_result = matches | close.is_related
        if not trusted:
            return np.where(
                matches,
                _UNTRUSTED_WEIGHT + keyword_scores,
                _UNTRUSTED_WEIGHT * close.cosines * is_result,
            )
        # A note that has no vector yet is taken to be as close as its keywords suggest.
        cosines, most_matched = close.cosines, float(keyword_scores.max(initial=0))
        best, unknown = (
            max(float(cosines.max(initial=0)), _LEAST_GUESS),
            matches & ~close.has_vector,
        )
        cosines[unknown] = keyword_scores[unknown] * (best / max(most_matched, 1e-6))
        # And one in another language, which keywords cannot reach, as its closeness suggests.
        # That is never more than any note did match, or it would be favoured instead.
        near = np.flatnonzero((cosines > 0) & live)
        foreign = near[self._in_another(language, near)]
        expected = np.minimum(_KEYWORDS_FOR_A_COSINE * cosines[foreign], most_matched)
        # In a conversation a line says little by itself, so the keywords it borrows count more.
        # From here on in place: in a large vault, making an array costs more than filling it.
        neighbours = self._keywords.postings.neighbours
        fused = neighbours.relatedness(slice(None))
        fused += 1
        expected *= fused[foreign]
        fused *= keyword_scores
        fused[foreign] = np.maximum(fused[foreign], expected)
        fused *= _KEYWORD_WEIGHT
        takers, lent = neighbours.lent(near, _LENT_MEANING * cosines[near])
        fused[takers] += lent
        fused += cosines
        fused += 1e-4
        fused *= is_result
        return fused

    async def reranked(
        self,
        query: Encoded,
        slots: Sequence[int],
        scores: Scores,
        texts: Callable[[], list[str]],
        language: str = "",
    ) -> Scores:
        """Late interaction: each query token is matched with its closest token in each text."""

        def closest() -> NDArray[np.float32]:
            return np.array([query.closest_tokens(self.encode(text)) for text in texts()])

        places, weights = np.array(slots), self._token_weights(query)
        usual = self.embedder.model.calibration.unrelated_tokens
        matches = own = (await asyncio.to_thread(closest) - usual) / (1 - usual)
        lent = np.maximum(own - _RELATED_TOKENS, 0)
        lent *= self._keywords.postings.neighbours.relatedness(places)[:, None]
        for distance, share in SHARES.items():
            takers, lenders = np.nonzero(places[:, None] == places + distance)
            borrowed = np.zeros_like(own)
            borrowed[takers] = (share * lent[lenders] + _RELATED_TOKENS) * (lent[lenders] > 0)
            matches = np.maximum(matches, borrowed)
        by_tokens = matches @ weights + _OTHER_LANGUAGE_TOKENS * self._in_another(language, places)
        reranked: Scores = (by_tokens + _FIRST_PASS_WEIGHT * scores) / (1 + _FIRST_PASS_WEIGHT)
        return reranked

    def _in_another(self, language: str, slots: Slots) -> Mask:
        return ~self._keywords.in_language(language)[slots] & bool(language)

    def _token_weights(self, query: Encoded) -> Scores:
        """A rare word counts more, and no more for being cut into several tokens."""
        pieces = Counter(query.words)

        def weight(word: str) -> float:
            rarities = map(self._keywords.rarity, query_terms(word, stop_words=False))
            return float(0.3 + (max(rarities, default=0) / pieces[word]) ** 0.5)

        weights = np.array([weight(word) if word else 0 for word in query.words], np.float32)
        return weights / max(float(weights.sum()), 1e-6)
