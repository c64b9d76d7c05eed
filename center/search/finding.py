"""Search for a person: every note that matches, counted and in pages, and no others."""

import asyncio
from collections.abc import Mapping, Sequence

from msgspec import structs

from center.errors import Invalid
from center.search.filter import Filter
from center.search.index_view import HELD, IndexView
from center.search.operations import SNIPPET_LENGTH, Query
from center.search.snippets import Excerpt, passage
from center.vault.labels import Selection, labels_of
from center.vault.listing import List, Listing, Summary, cursor_of, place_of
from center.vault.revision import Revision
from center.vault.vault import Vault

_CLOSEST = 5
_SIFTED_AT_ONCE, _WHOLE_AT_ONCE = 200, 4


class Matches(Listing, frozen=True, kw_only=True):
    weak: bool = False
    """Nothing matches well, so these are only the closest."""
    looser: int = 0
    """How many more `loose` would give."""
    terms: dict[str, float]
    """The stems, completions and corrections that the query's words stand for."""
    possibly_outdated: dict[str, str]
    """For a result, a later one that looks like its new version."""


class Find(List, tag="find", frozen=True, kw_only=True):
    """List the ordinary memories and cards that match `query` well, the best first, with their
    `total`. Each `body` is the passage that matched. `loose` adds those that match only in part.
    The filters and paging are those of `list`.
    """

    query: Query
    loose: bool = False

    async def run(self, vault: Vault) -> Matches:
        if self.deleted:
            raise Invalid("The trash is not indexed. Use `list` with `containing`.")
        index, wanted = await IndexView.open(vault), await self.selection(vault)
        indexed = Filter(
            *(self.project, self.tags, self.since, self.until, self.category),
            current_at=wanted.current_at,
            or_projects=wanted.projects,
        )
        judged = await index.judged(self.query, indexed)
        good, others = [await self._sifted(vault, ids) for ids in (judged.good, judged.others)]
        found = good + others if self.loose else good or others[:_CLOSEST]
        start = place[1] if (place := place_of(self.cursor)) else self.offset or 0
        end = start + self.limit
        heads = list((await index.heads(found[start:end])).values())
        terms = index.meant_by(self.query)
        excerpts = await index.excerpts(self.query, heads, finely=True)
        return Matches(
            await asyncio.to_thread(_with_passages, heads, terms, excerpts),
            cursor_of((0, end)) if end < len(found) else None,
            len(found),
            weak=bool(found and not good),
            looser=len(good) + len(others) - len(found),
            terms=terms,
            possibly_outdated=judged.possibly_outdated,
        )

    async def _sifted(self, vault: Vault, ids: list[str]) -> list[str]:
        """Apply the filters that the index knows nothing of."""
        wanted = Selection(
            self.kind,
            self.form,
            self.card_type,
            pinned=self.pinned,
            writer=self.writer,
            writers=self.writers,
        )
        if wanted == Selection() and not self.needs_content:
            return ids
        # Only `containing` needs whole texts, and few of those fit in memory together.
        vault, step = (
            (vault, _WHOLE_AT_ONCE) if self.containing else (vault.abridged(HELD), _SIFTED_AT_ONCE)
        )
        return [
            head.stamp.asset
            for start in range(0, len(ids), step)
            for head in await vault.heads(ids[start : start + step])
            if wanted.matches(labels_of(head)) and self.keeps(head)
        ]


def _with_passages(
    heads: Sequence[Revision], terms: Mapping[str, float], excerpts: Mapping[str, Excerpt]
) -> list[Summary]:
    def shown(head: Revision) -> str:
        if excerpt := excerpts.get(head.stamp.asset):
            return passage(excerpt.text, terms, SNIPPET_LENGTH, excerpt.at)
        return passage(head.content.body, terms, SNIPPET_LENGTH)

    return [structs.replace(Summary.of(head), body=shown(head)) for head in heads]
