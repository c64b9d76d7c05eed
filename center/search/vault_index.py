"""One vault's index, caught up from its change sequence."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from sqlalchemy import bindparam, select

from center.access.fence import Fence
from center.ports import constant
from center.search.documents import Place, Sense, best_place
from center.search.embedder import Embedder, characters_in, headed, prose
from center.search.filter import Filter
from center.search.keeper import Keeper
from center.search.keyword_part import KeywordPart, PartReader
from center.search.keywords import KeywordIndex, best
from center.search.languages import language_of
from center.search.loading import each_on_a_thread, load_keywords
from center.search.neighbours import Scores
from center.search.series import KeywordSeries, VectorSeries
from center.search.snippets import passage
from center.search.text import query_stems, query_terms
from center.store.tables import revisions, vaults
from center.vault.content import Content
from center.vault.ledger import Ledger
from center.vault.revision import Revision

if TYPE_CHECKING:
    from center.search.meaning import Meanings
    from center.search.vectors import Gist

_WORTH_A_THREAD = 20_000  # Vectors, or ten times as many notes: a few milliseconds.
_FEW_NOTES = 1024  # Their vectors are read one by one sooner than from all of a vault's parts.
_EMPTY_BYTES = 32 * 1024
_RERANKED_PASSAGE = 480
_RERANKED_BYTES = 5000  # About 1,200 tokens, in any language.

_WELL_MATCHED, _WELL_MATCHED_WITHOUT_MEANING = 0.7, 0.4
_COMPARED = 4096
_PLACED_TERMS = 64
_REVISION_ID = select(revisions.c.id).where(
    revisions.c.vault == bindparam("vault"), revisions.c.sequence == bindparam("sequence")
)
_POSITION = constant(
    select(vaults.c.sequence, _REVISION_ID.scalar_subquery()).where(
        vaults.c.id == bindparam("vault")
    )
)
Result = TypeVar("Result")


class Ranking(dict[str, float]):
    """Assets and their scores, the best first. A score lies between 0 and 1."""

    def __init__(self, scores: Mapping[str, float] | None = None) -> None:
        super().__init__(scores or {})
        self.reached_through: dict[str, str] = {}
        """For a successor that owes its score to an outdated note, that note."""


class VaultIndex:
    def __init__(self, vault: str, embedder: Embedder | None, fence: Fence | None = None) -> None:
        self._fence = fence
        self.keywords = KeywordIndex()
        self.used_at = 0.0
        self._meanings: Meanings | None = None
        self.sequence = 0
        self._revision: str | None = None  # The id of the one at that sequence.
        self._usual_languages: tuple[str, ...] = ()
        self._is_spoilt = self._holds_purged = False
        self._catching_up = asyncio.Lock()
        self._turn = asyncio.Lock()  # To change the index, or to read it on a thread.
        if embedder:
            from center.search import meaning  # It needs the `semantic` extra.

            self._meanings = meaning.Meanings(vault, embedder, self.keywords)

    @property
    def bytes_held(self) -> int:
        vectors = self._meanings.vectors.bytes_held if self._meanings else 0
        return _EMPTY_BYTES + self.keywords.bytes_held + vectors

    @property
    def is_wasteful(self) -> bool:
        """Whether it holds a purged note, many dead ones, or its terms in many pieces."""
        keywords = self.keywords
        return self._holds_purged or keywords.is_mostly_dead or keywords.postings.is_scattered

    async def load(self, ledger: Ledger, keeper: Keeper, *, anew: bool) -> None:
        """Fill a new index from the kept parts, before anyone searches it."""
        end, series = await ledger.sequence(), KeywordSeries(ledger, self._fence)
        parts = keeper.parts(ledger, series, end, anew=anew)
        if last := await load_keywords(self.keywords, parts, end):
            self._reach(last, (await _position(ledger, end))[1])
        if (meanings := self._meanings) and len(self.keywords.slots) > _FEW_NOTES:
            meanings.vectors.reserve(len(self.keywords.slots))
            vectors = keeper.parts(ledger, VectorSeries(ledger, meanings.embedder), end)
            await each_on_a_thread(vectors, lambda part: meanings.take(part.rows))

    async def catch_up(self, ledger: Ledger, most_changes: float = math.inf) -> bool:
        """Take in what has changed. Say no if that is too much, or the database was put back."""
        async with self._catching_up:
            end, revision = await _position(ledger, self.sequence)
            if self._is_spoilt or revision != self._revision or end - self.sequence > most_changes:
                return False
            while self.sequence < end:
                reader = PartReader(self._fence, self._usual_languages)
                part = await reader.read(ledger, self.sequence, end)
                self._holds_purged |= self.keywords.has_had_any(part.purged)
                end, revision = await _position(ledger, part.until)
                async with self._turn:
                    self._is_spoilt = True  # It stays so if this fails halfway.
                    self.keywords.extend([part])
                    self._is_spoilt = False
                    self._reach(part, revision)
            return True

    async def has_outlived_a_note(self, ledger: Ledger) -> bool:
        """Say whether a note that it holds has been purged, without reading any content."""
        since = revisions.c.vault == ledger.vault, revisions.c.sequence > self.sequence
        erased = select(revisions.c.asset).where(*since, revisions.c.sealed.is_(None))
        assets = (await ledger.sql.execute(erased)).scalars().all()
        return self._holds_purged or self.keywords.has_had_any(assets)

    def by_keywords(self, query: str, wanted: Filter, limit: int, *, exact: bool) -> Ranking:
        return self._ranking(self._keyword_scores(query, exact=exact), wanted, limit)

    async def by_meaning(self, ledger: Ledger, query: str, wanted: Filter, limit: int) -> Ranking:
        """Keywords fused with meaning, where there is a model."""
        meanings = self._meanings
        if meanings is None or not query_terms(query):
            return await self._in_turn(lambda: self.by_keywords(query, wanted, limit, exact=False))
        encoded = await asyncio.to_thread(meanings.encode, query, True)
        if meanings.missing:
            await meanings.await_recent()
            await meanings.load(ledger, self._turn)
        trusted, language = meanings.embedder.model.understands(query), language_of(query)

        def ranked() -> Ranking:
            scores = self._keyword_scores(query, exact=False)
            among = self.keywords.allowed(replace(wanted, current_at=None))
            fused = meanings.fused(encoded, scores, trusted=trusted, language=language, among=among)
            return self._ranking(fused, wanted, limit)

        return await self._in_turn(ranked)

    async def near(
        self, ledger: Ledger, asset: str, content: Content, wanted: Filter, limit: int
    ) -> list[str]:
        """The other notes that are closest to this one, in wording or in meaning."""
        if meanings := self._meanings:
            await meanings.add_now(asset, content, self._turn)
            await meanings.load(ledger, self._turn, most_batches=1)  # A save waits for this.

        def nearest() -> list[str]:
            scores, gist = self._keyword_scores(content.body[:_COMPARED], exact=True), None
            scores /= 2
            allowed = self.keywords.allowed(wanted)
            if (slot := self.keywords.slots.get(asset)) is not None:
                allowed[slot] = False
                gist = meanings.vectors.gist_of(slot) if meanings else None
            if meanings and gist:
                live = self.keywords.live()
                scores += meanings.vectors.closeness(gist.vector, live, allowed, scores).cosines
            return [self.keywords.assets[each] for each in best(scores, allowed, limit)]

        return await self._in_turn(nearest)

    def gist_of(self, head: Revision) -> "Gist | None":
        meanings, slot = self._meanings, self.keywords.slots.get(head.stamp.asset)
        if meanings and slot is not None and meanings.embedder.model.can_read(head.content.body):
            return meanings.vectors.gist_of(slot)
        return None

    async def is_answered(self, query: str, heads: Sequence[Revision], *, exact: bool) -> bool:
        """Whether one of those results matches well, in meaning or by the query's rarer words."""
        if not heads:
            return False
        by_meaning = not exact and self.can_rerank(query)
        least = _WELL_MATCHED if by_meaning else _WELL_MATCHED_WITHOUT_MEANING
        if self._has_rare_words(query, heads, least, exact=exact):  # First, as it needs no model.
            return True
        return by_meaning and await self.answers_by_meaning(query, heads)

    def _has_rare_words(
        self, query: str, heads: Sequence[Revision], share: float, *, exact: bool
    ) -> bool:
        keywords, stems = self.keywords, self._stems(query)
        terms = query_terms(query).items()
        if not (rare := {term: weight for term, weight in terms if not keywords.is_common(term)}):
            return True
        readings = keywords.readings(rare, exact=exact, stems=stems)
        slots = [s for h in heads if (s := keywords.slots.get(h.stamp.asset)) is not None]
        score = keywords.scores(readings, borrow=False)[slots].max(initial=0)
        return bool(score >= share * keywords.full_match(rare, stems))

    def worded_well(self, query: str) -> set[str]:
        """Find the notes that have enough of the query's words, and nearly as many as any has."""
        shares = self.keywords.coverage(query_terms(query), self._stems(query))
        floor = _WELL_MATCHED if self.can_rerank(query) else _WELL_MATCHED_WITHOUT_MEANING
        least = max(floor, _WELL_MATCHED * float(shares.max(initial=0)))
        return {self.keywords.assets[slot] for slot in np.flatnonzero(shares >= least)}

    async def answers_by_meaning(self, query: str, heads: Sequence[Revision]) -> bool:
        """Say whether one of these notes is close to what the query asks, in whatever words."""
        if self._meanings is None or not self.can_rerank(query):
            return False
        terms = query_terms(query)
        common = set(filter(self.keywords.is_common, terms))
        texts = (_closest_passage(head.content, terms) for head in heads)
        return await self._meanings.any_answers(self._meanings.encode(query, True), texts, common)

    async def place_in(self, head: Revision, query: str, *, exact: bool, closely: bool) -> Place:
        """Find where in a document the query is answered best."""
        stems, meanings, sense = self._stems(query), self._meanings, None
        readings = [
            (self.keywords.readings({term: weight}, exact=exact, stems=stems) or [{term: weight}])[
                0
            ]
            for term, weight in islice(query_terms(query).items(), _PLACED_TERMS)
        ]
        if meanings and not exact and self.can_rerank(query):
            asked = (await asyncio.to_thread(meanings.encode, query, True)).whole
            parts = meanings.vectors.of_parts(self.keywords.slots.get(head.stamp.asset, -1), asked)

            def of_text(text: str) -> float:
                return float(meanings.encode(text).whole @ asked)

            sense = Sense(parts, of_text if closely else None)
        return await asyncio.to_thread(best_place, head.content.body, readings, sense)

    def is_worded_well(self, place: Place) -> bool:
        return place.share >= (_WELL_MATCHED if self._meanings else _WELL_MATCHED_WITHOUT_MEANING)

    def meant_by(self, query: str) -> dict[str, float]:
        """Its terms, and the words that it misspells or leaves unfinished."""
        terms = query_terms(query)
        readings = self.keywords.readings(terms, exact=False, stems=self._stems(query))
        return {term: weight for meant in readings for term, weight in meant.items()} | terms

    def can_rerank(self, query: str) -> bool:
        return self._meanings is not None and self._meanings.embedder.model.understands(query)

    async def rerank(
        self, query: str, ranking: Mapping[str, float], heads: Sequence[Revision]
    ) -> Mapping[str, float]:
        """Read as many of the best as the time allows, closely. The rest follow in their order."""
        slots, left, read = self.keywords.slots, _RERANKED_BYTES, []
        for head in heads:
            start = (head.content.title + prose(head.content)[:_RERANKED_PASSAGE]).encode()
            left -= min(len(start), _RERANKED_PASSAGE)
            if left >= 0 and head.stamp.asset in slots:
                read.append(head)
        if self._meanings is None or not read:
            return ranking
        ids, terms = [head.stamp.asset for head in read], self.meant_by(query)

        def texts() -> list[str]:
            return [_closest_passage(head.content, terms) for head in read]

        first = np.array([ranking[asset] for asset in ids], np.float32)
        encoded, places = self._meanings.encode(query, True), [slots[asset] for asset in ids]
        scores = await self._meanings.reranked(encoded, places, first, texts, language_of(query))
        closely = dict(sorted(zip(ids, scores.tolist(), strict=True), key=lambda pair: -pair[1]))
        scale = max(float(scores.min()), 0) / float(first.min())
        return closely | {a: score * scale for a, score in ranking.items() if a not in closely}

    def _keyword_scores(self, query: str, *, exact: bool) -> Scores:
        """As shares of a full match, so that they compare across queries and languages."""
        terms, stems = query_terms(query), self._stems(query)
        readings = self.keywords.readings(terms, exact=exact, stems=stems)
        scores = self.keywords.scores(readings, borrow=not exact)
        scores /= max(self.keywords.full_match(terms, stems), 1e-6)
        return scores

    def _ranking(self, scores: Scores, wanted: Filter, limit: int) -> Ranking:
        keywords, through = self.keywords, dict[int, int]()
        if wanted.current_at is not None:
            matching = (scores > 0) & keywords.allowed(replace(wanted, current_at=None))
            for old, successor in keywords.timeline.successions(matching, keywords.slots):
                if scores[old] > scores[successor]:
                    scores[successor], through[successor] = scores[old], old
        slots, ids = best(scores, keywords.allowed(wanted), limit), keywords.assets
        ranking = Ranking({ids[slot]: math.tanh(scores[slot]) for slot in slots})
        ranking.reached_through = {
            ids[slot]: ids[through[slot]] for slot in slots if slot in through
        }
        return ranking

    def _reach(self, part: KeywordPart, revision: str | None) -> None:
        self.sequence, self._revision = part.until, revision
        self._usual_languages = part.usual_languages

    async def _in_turn(self, score: Callable[[], Result]) -> Result:
        """Score a large index on a thread, while nothing changes it."""
        vectors = len(self._meanings.vectors) if self._meanings else 0
        if max(len(self.keywords.assets) // 10, vectors) < _WORTH_A_THREAD:
            async with self._turn:
                return score()

        async def on_a_thread() -> Result:
            async with self._turn:
                return await asyncio.to_thread(score)

        return await asyncio.shield(on_a_thread())  # A thread goes on when its caller gives up.

    def _stems(self, query: str) -> dict[str, list[str]]:
        """A query is too short to name its language, so each that the vault has is tried."""
        return query_stems(query, tuple(sorted(self.keywords.stemmed_in)))


async def _position(ledger: Ledger, sequence: int) -> tuple[int, str | None]:
    """Read where the vault's sequence ends, and the id of the revision at this one."""
    values = {"vault": ledger.vault, "sequence": sequence}
    [(end, revision)] = (await ledger.sql.execute(_POSITION, values)).all()
    return end, revision


def _closest_passage(content: Content, terms: Mapping[str, float]) -> str:
    text = prose(content)
    return headed(content, passage(text, terms, characters_in(text, _RERANKED_PASSAGE)))
