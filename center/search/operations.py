import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.projects.names import key_of
from center.search.filter import Filter
from center.search.index_view import HELD, IndexView, is_cut
from center.search.rivals import Result
from center.search.snippets import Excerpt, passage
from center.vault.assets import Asset
from center.vault.content import Line, Lines, MaxBody, Time
from center.vault.dates import span_of
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.vault import Vault

MAX_QUERY = 4096
SNIPPET_LENGTH = 240
_WORTH_A_THREAD = 16 * 1024

Query = Annotated[str, Meta(max_length=MAX_QUERY)]
Effort = Literal["exact", "quick", "thorough"]
Limit = Annotated[int, Meta(ge=1, le=100)]


class Hit(Asset, frozen=True, kw_only=True):
    score: float
    snippet: str
    possibly_outdated_by: str = ""
    """A later result that looks like a new version of this one. Both may be true."""
    matched_at: int | None = None
    """In the `body` of a document or a long note, the middle of the passage that matches."""
    body_start: int | UnsetType = UNSET
    """Where `body` begins in the whole text, if `max_body` may have cut it."""


class Hits(msgspec.Struct, frozen=True, omit_defaults=True):
    results: list[Hit]
    weak: bool = False
    """There are results, but none matches well, so the vault probably has no answer."""


class Search(Operation[Hits], tag="search", frozen=True):
    """Find ordinary memories and cards. The query is plain text; filters apply before the limit.
    `effort` is exact (whole keywords only), quick (also typos and meaning) or thorough (reranked).
    An outdated memory gives way to its successor, unless `include_outdated`. `since` and `until`
    bound when the text was written. `about` is a date or `FIRST/LAST`, for memories with a `date`.
    `include_general` adds what is in no project to a `project`. With `max_body`, a longer `body`
    is cut to that many characters around the match, and `body_start` says where they begin.
    """

    needs = Right.READ
    query: Query
    limit: Limit = 10
    project: Line = ""
    tags: Lines = ()
    since: Time | None = None
    until: Time | None = None
    effort: Effort = "quick"
    snippets: bool = True
    category: Line = ""
    about: Line = ""
    include_outdated: bool = False
    include_general: bool = False
    max_body: MaxBody | None = None

    async def run(self, vault: Vault) -> Hits:
        about = span_of(self.about, "about") if self.about else None
        now = None if self.include_outdated else vault.now
        wanted = Filter(self.project, self.tags, self.since, self.until, self.category, about, now)
        index = await IndexView.open(vault, self.max_body or 0)
        if self.project:
            names = await vault.projects.spellings(self.project, index.label_counts("project:"))
            wanted = replace(wanted, or_projects=(*names, "") if self.include_general else names)
        exact, rerank = self.effort == "exact", self.effort == "thorough"
        found = await index.best(self.query, wanted, self.limit, exact=exact, rerank=rerank)
        heads = [each.claim.head for each in found.results]
        sizes = [len(head.content.body) for head in heads if self.snippets]
        terms = index.meant_by(self.query) if max(sizes, default=0) > SNIPPET_LENGTH else {}
        excerpts = await index.excerpts(self.query, heads, exact=exact, finely=self.snippets)
        results = {each.claim.head.stamp.asset: each for each in found.results}
        shown = heads if self.max_body else await index.uncut(heads)

        def hits() -> Hits:
            made = [
                self._hit(head, results[head.stamp.asset], excerpts.get(head.stamp.asset), terms)
                for head in shown
            ]
            return Hits(made, found.weak and bool(made))

        return await asyncio.to_thread(hits) if sum(sizes) > _WORTH_A_THREAD else hits()

    def _hit(
        self, head: Revision, result: Result, excerpt: Excerpt | None, terms: Mapping[str, float]
    ) -> Hit:
        asset = Asset.of(head)
        text, at = (excerpt.text, excerpt.at) if excerpt else (asset.body, None)
        hit = Hit(
            **structs.asdict(asset),
            score=round(result.score, 4),
            snippet=passage(text, terms, SNIPPET_LENGTH, at) if self.snippets else "",
            matched_at=excerpt.start + excerpt.at if excerpt else None,
            possibly_outdated_by=result.possibly_outdated_by,
        )
        if self.max_body is None or not (is_cut(head) or len(text) > self.max_body):
            return hit
        part = (excerpt or Excerpt(text, 0)).within(self.max_body)
        return structs.replace(
            hit, title=asset.heading, body=part.text, matched_at=part.at, body_start=part.start
        )


class Passage(msgspec.Struct, frozen=True):
    asset: str
    revision: str
    title: str
    text: str
    score: float


class Passages(msgspec.Struct, frozen=True):
    passages: list[Passage]
    truncated: bool


class Retrieve(Operation[Passages], tag="retrieve", frozen=True):
    """The passages that best answer a query, within a budget of characters."""

    needs = Right.READ
    query: Query
    budget: Annotated[int, Meta(ge=100, le=400_000)] = 8000
    limit: Limit = 10
    project: Line = ""
    tags: Lines = ()
    include_general: bool = False

    async def run(self, vault: Vault) -> Passages:
        search = Search(self.query, self.limit, self.project, self.tags, snippets=False)
        # More than the budget, so that a body which was cut is still seen to be too long.
        search = structs.replace(
            search, include_general=self.include_general, max_body=self.budget + HELD
        )
        hits = await search.run(vault)
        terms = (await IndexView.open(vault)).meant_by(self.query)
        return await asyncio.to_thread(self._passages, hits.results, terms)

    def _passages(self, hits: Sequence[Hit], terms: Mapping[str, float]) -> Passages:
        left, cut = self.budget, False
        passages: list[Passage] = []
        for rank, hit in enumerate(hits):
            share = min(left, max(left // (len(hits) - rank), SNIPPET_LENGTH))
            if share < min(len(hit.body), SNIPPET_LENGTH // 4):
                return Passages(passages, truncated=True)
            is_long = len(hit.body) > share
            length = share - len("……")
            text = passage(hit.body, terms, length, hit.matched_at) if is_long else hit.body
            passages.append(Passage(hit.id, hit.revision, hit.heading, text, hit.score))
            left, cut = left - len(text), cut or is_long
        return Passages(passages, cut)


class Names(msgspec.Struct, frozen=True):
    projects: dict[str, int]
    tags: dict[str, int]


class Facets(Operation[Names], tag="facets", frozen=True):
    """The commonest projects and tags of ordinary content, with how many assets have each.
    With `project`, no other project is named.
    """

    needs = Right.READ
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    project: Line = ""

    async def run(self, vault: Vault) -> Names:
        index = await IndexView.open(vault)
        projects = await project_counts(vault, index)
        if self.project:
            own = key_of(await vault.projects.resolve(self.project))
            projects = {name: count for name, count in projects.items() if key_of(name) == own}
        counts = projects.items(), index.label_counts("tag:").items()
        return Names(*(dict(list(pairs)[: self.limit]) for pairs in counts))


async def project_counts(vault: Vault, index: IndexView) -> dict[str, int]:
    """Count each project's ordinary assets under its one name, the commonest first."""
    counts, names = Counter[str](), dict[str, str]()
    for stored, count in index.label_counts("project:").items():
        name = await vault.projects.resolve(stored)
        counts[names.setdefault(key_of(name), name)] += count
    return dict(counts.most_common())


async def projects_in(vault: Vault) -> list[str]:
    """Name the projects of the ordinary assets, as they are stored."""
    return list((await IndexView.open(vault)).label_counts("project:"))
