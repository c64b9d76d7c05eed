"""A vault's search index, as one caller may see it."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from center.search.filter import Filter
from center.search.indexes import Indexes
from center.search.rivals import LIKELY, Claim, Result, later_first, likeness
from center.search.snippets import Excerpt, around
from center.vault.content import Content
from center.vault.document_text import CATEGORY as DOCUMENT
from center.vault.revision import Revision
from center.vault.vault import Vault

if TYPE_CHECKING:
    from center.search.documents import Place
    from center.search.vault_index import VaultIndex

HELD = 32 * 1024
"""The most characters of one note that a search keeps in memory."""
_LONG = 4000
_RERANKED = 64
_JUDGED_PASSAGE, _DOCUMENTS_READ_CLOSELY = 480, 3
_RIVALS_AMONG = 10
_EVIDENCE_AMONG = 5
_SIMILAR_AMONG = 8
_MOST_READ_CLOSELY, _MISSES_IN_A_ROW = 60, 5
_NEARLY_AS_LIKELY = LIKELY - 0.12


@dataclass(frozen=True)
class Found:
    results: list[Result]
    weak: bool


@dataclass(frozen=True)
class Judged:
    """The ids of all that a query found, the best first."""

    good: list[str]
    others: list[str]
    possibly_outdated: dict[str, str]


class IndexView:
    """Operations search through this. `Vault.sees` decides which hits and names come out.

    The heads that it gives may be cut: see `is_cut`.
    """

    def __init__(self, vault: Vault, index: "VaultIndex", excerpt_length: int = 0) -> None:
        self._kept = max(excerpt_length, HELD)
        self._vault = vault
        self._index = index
        self._rarity = cache(index.keywords.rarity)
        self._places: dict[tuple[str, str], tuple[Place, Excerpt]] = {}

    @classmethod
    async def open(cls, vault: Vault, excerpt_length: int = 0) -> "IndexView":
        index = await vault.service(Indexes).current(vault.unchecked_ledger, vault.fence)
        return cls(vault, index, excerpt_length)

    @classmethod
    async def open_if_quick(cls, vault: Vault) -> "IndexView | None":
        """Open it for a save, which must not wait for an index to be loaded or built."""
        index = await vault.service(Indexes).current_if_quick(vault.unchecked_ledger, vault.fence)
        return cls(vault, index) if index else None

    async def best(
        self, query: str, wanted: Filter, limit: int, *, exact: bool, rerank: bool
    ) -> Found:
        """Find the best matches, the best first, and say whether any is good."""
        vault, index = self._vault, self._index
        reranks = rerank and index.can_rerank(query)
        kept = limit if exact else max(limit, _RIVALS_AMONG)
        fetched = max(kept, _RERANKED) if reranks else kept
        if exact:
            ranking = index.by_keywords(query, wanted, fetched, exact=True)
        else:
            ranking = await index.by_meaning(vault.unchecked_ledger, query, wanted, fetched)
        heads = await self.heads([*ranking, *ranking.reached_through.values()])
        # A successor is judged by the outdated text that the query matched.
        through = ranking.reached_through
        matched = {a: heads.get(through.get(a, a), heads[a]) for a in ranking if a in heads}
        texts = [Revision(heads[asset].stamp, old.content) for asset, old in matched.items()]
        if reranks:
            texts[:kept] = await self._excerpted(query, texts[:kept], exact=exact)
        scores = await index.rerank(query, ranking, texts) if reranks else ranking
        best = [asset for asset in scores if asset in matched][:kept]
        results = [Result(self._claim(heads[asset]), scores[asset]) for asset in best]
        if not exact and wanted.current_at is not None:
            results = later_first(results, query, self._rarity)
        evidence = [matched[asset] for asset in best[:_EVIDENCE_AMONG]]
        evidence = await self._excerpted(query, evidence, exact=exact)
        # A whole document's score is low for its length, however well one passage matches.
        is_good = any(index.is_worded_well(place) for place, _ in self._places.values())
        is_good = is_good or await index.is_answered(query, evidence, exact=exact)
        return Found(results[:limit], not is_good)

    async def excerpts(
        self, query: str, heads: Sequence[Revision], *, exact: bool = False, finely: bool = False
    ) -> dict[str, Excerpt]:
        """For each long note or document among these, find where the query is answered.

        `finely` is for a short snippet, which must hit the very sentence.
        """
        found = {}
        for head in heads:
            if _is_judged_by_passage(head):
                closely = len(self._places) < _DOCUMENTS_READ_CLOSELY
            elif len(head.content.body) > _LONG:
                closely = False
            else:
                continue
            if (key := (head.stamp.id, query)) not in self._places:
                self._places[key] = await self._place(head, query, exact, closely)
                is_guess = not (closely or self._index.is_worded_well(self._places[key][0]))
                if finely and is_guess and head is heads[0]:
                    self._places[key] = await self._place(head, query, exact, closely=True)
            found[head.stamp.asset] = self._places[key][1]
        return found

    async def _place(
        self, head: Revision, query: str, exact: bool, closely: bool
    ) -> tuple["Place", Excerpt]:
        lent = self._vault.whole_text(head) if is_cut(head) else nullcontext(head.content.body)
        async with lent as text:
            whole = Revision(head.stamp, structs.replace(head.content, body=text))
            place = await self._index.place_in(whole, query, exact=exact, closely=closely)
            return place, Excerpt(text, place.at).within(self._kept)

    async def _excerpted(self, query: str, heads: list[Revision], *, exact: bool) -> list[Revision]:
        """Cut each document or huge note to the passage that matches, to be judged like a note."""
        found = await self.excerpts(query, [*filter(_is_judged_by_passage, heads)], exact=exact)

        def excerpted(head: Revision) -> Revision:
            excerpt = found[head.stamp.asset]
            body = around(excerpt.text, excerpt.at, _JUDGED_PASSAGE)
            return Revision(head.stamp, structs.replace(head.content, body=body))

        return [excerpted(head) if head.stamp.asset in found else head for head in heads]

    async def judged(self, query: str, wanted: Filter) -> Judged:
        """Find every match, and ask of each what `best` asks of the first few: is it good?"""
        index, everything = self._index, max(len(self._index.keywords.slots), 1)
        ranking = await index.by_meaning(self._vault.unchecked_ledger, query, wanted, everything)
        # A successor is judged by the outdated text that the query matched.
        matched = {asset: ranking.reached_through.get(asset, asset) for asset in ranking}
        well = index.worded_well(query)
        if index.can_rerank(query):
            doubtful = [each for each in matched.values() if each not in well]
            well |= await self._answering(query, doubtful[:_MOST_READ_CLOSELY])
        heads = await self.heads(list(ranking)[:_RIVALS_AMONG])
        first = [Result(self._claim(head), ranking[asset]) for asset, head in heads.items()]
        if wanted.current_at is not None:
            first = later_first(first, query, self._rarity)
        ids = [each.claim.head.stamp.asset for each in first]
        rivals = {
            asset: each.possibly_outdated_by
            for asset, each in zip(ids, first, strict=True)
            if each.possibly_outdated_by and matched[asset] in well
        }
        ids += list(ranking)[_RIVALS_AMONG:]
        good = {asset for asset in ids if asset in well or matched[asset] in well}
        good.update(rivals.values())
        return Judged([a for a in ids if a in good], [a for a in ids if a not in good], rivals)

    async def _answering(self, query: str, ids: list[str]) -> set[str]:
        """Read notes closely, the closest first, until several in a row do not answer."""
        found, misses = set[str](), 0
        for asset in ids:
            heads = list((await self.heads([asset])).values())
            heads = await self._excerpted(query, heads, exact=False)
            if await self._index.answers_by_meaning(query, heads):
                found.add(asset)
                misses = 0
            elif (misses := misses + 1) == _MISSES_IN_A_ROW:
                break
        return found

    async def similar(
        self, asset: str, content: Content, limit: int
    ) -> list[tuple[Revision, float]]:
        """Find the current memories that this one may repeat or replace, the likeliest first."""
        index, current = self._index, Filter(current_at=self._vault.now)
        near = await index.near(
            self._vault.unchecked_ledger, asset, content, current, _SIMILAR_AMONG
        )
        claims = {
            key: self._claim(head) for key, head in (await self.heads([asset, *near])).items()
        }
        if not (own := claims.pop(asset, None)):
            return []
        scored = [(c.head, likeness(own, c, self._rarity)) for c in claims.values()]
        scored.sort(key=lambda pair: -pair[1])
        if not scored or scored[0][1] < LIKELY:
            return []
        return [
            (head, min(score, 1)) for head, score in scored[:limit] if score >= _NEARLY_AS_LIKELY
        ]

    def meant_by(self, query: str) -> dict[str, float]:
        """Weigh the query's terms and their near misses, to choose a passage of a hit."""
        return self._index.meant_by(query)

    def label_counts(self, kind: Literal["project:", "tag:"]) -> dict[str, int]:
        """Count the visible notes of each project or tag, the commonest first."""
        # The index has only ordinary notes, and only their project can set those apart.
        return self._index.keywords.label_counts(
            kind, lambda project: self._vault.sees(Content(project=project))
        )

    async def heads(self, ids: list[str]) -> dict[str, Revision]:
        """Read notes that were found. One may have been made private since the index caught up."""
        heads = await self._vault.abridged(HELD + 1).heads(ids)
        return {head.stamp.asset: head for head in heads if head.content.is_ordinary}

    async def uncut(self, heads: Sequence[Revision]) -> list[Revision]:
        """Read again in full those that were cut. One that has changed since is left out."""
        ids = [head.stamp.asset for head in heads if is_cut(head)]
        whole = {head.stamp.id: head for head in await self._vault.heads(ids)}
        return [whole.get(h.stamp.id, h) for h in heads if h.stamp.id in whole or not is_cut(h)]

    def _claim(self, head: Revision) -> Claim:
        return Claim(
            head,
            self._index.gist_of(head),
            head.stamp.asset in self._index.keywords.timeline.replacements,
        )


def is_cut(head: Revision) -> bool:
    """Say whether a head that an `IndexView` gave has only the start of its body."""
    return len(head.content.body) > HELD


def _is_judged_by_passage(head: Revision) -> bool:
    is_document = head.content.category == DOCUMENT and len(head.content.body) > _JUDGED_PASSAGE
    return is_document or is_cut(head)
