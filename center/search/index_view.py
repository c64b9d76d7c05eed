"""A vault's shared search index, as one caller may see it."""

from typing import TYPE_CHECKING, Literal

from center.search.filter import Filter
from center.search.indexes import Indexes
from center.vault.content import Content
from center.vault.revision import Revision
from center.vault.vault import Vault

if TYPE_CHECKING:
    from center.search.vault_index import VaultIndex

_RERANKED = 64


class IndexView:
    """Operations search through this. `Vault.sees` decides which hits and names come out."""

    def __init__(self, vault: Vault, index: "VaultIndex") -> None:
        self._vault = vault
        self._index = index

    @classmethod
    async def open(cls, vault: Vault) -> "IndexView":
        return cls(vault, await vault.service(Indexes).current(vault.unchecked_ledger))

    async def best(
        self, query: str, wanted: Filter, limit: int, *, exact: bool, rerank: bool
    ) -> list[tuple[Revision, float]]:
        """Find the best matches, each with its score, the best first."""
        vault, index = self._vault, self._index
        reranks = rerank and index.can_rerank(query)
        fetched = max(limit, _RERANKED) if reranks else limit
        if exact:
            scores = index.by_keywords(query, wanted, fetched, exact=True)
        else:
            scores = await index.by_meaning(vault.unchecked_ledger, query, wanted, fetched)
        # A note may have been made private since the index caught up.
        heads = {h.stamp.asset: h for h in await vault.heads(list(scores)) if h.content.is_ordinary}
        if reranks:
            scores = await index.rerank(query, scores, list(heads.values()))
        return [(heads[asset], score) for asset, score in scores.items() if asset in heads][:limit]

    def meant_by(self, query: str) -> dict[str, float]:
        """Weigh the query's terms and their near misses, to choose a passage of a hit."""
        return self._index.meant_by(query)

    def label_counts(self, kind: Literal["project:", "tag:"]) -> dict[str, int]:
        """Count the visible notes of each project or tag, the commonest first."""
        # The index has only ordinary notes, and only their project can set those apart.
        return self._index.keywords.label_counts(
            kind, lambda project: self._vault.sees(Content(project=project))
        )

    async def similar(
        self, asset: str, content: Content, limit: int
    ) -> list[tuple[Revision, float]]:
        """Find the current memories that this one may repeat or replace, the likeliest first."""
        from center.search.text import overlap, query_terms

        text = content.body[:4096]
        found = await self.best(text, Filter(), limit + 1, exact=True, rerank=False)
        return [
            (h, s)
            for h, s in found
            if h.stamp.asset != asset
            and not h.content.is_outdated(self._vault.now)
            and h.stamp.asset not in content.distinct_from
            and asset not in h.content.distinct_from
            and overlap(query_terms(text), h.content.body[:4096]) >= 0.5
        ][:limit]
