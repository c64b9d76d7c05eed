from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.search.index_view import HELD
from center.search.operations import Effort, Hit, Hits, Limit, Query, Search
from center.search.snippets import around, passage
from center.vault.assets import ReadMany
from center.vault.content import Id, Line, Lines
from center.vault.dates import days_of, span_of
from center.vault.document_text import CATEGORY as DOCUMENT
from center.vault.listing import List
from mcp_tools.backend import ToolError
from mcp_tools.vault.lean import shown_as
from mcp_tools.vault.memory import (
    DEFAULT_BUDGET,
    Budget,
    Format,
    Memory,
    longest_text,
    tokens,
    unix_time,
    within_budget,
)
from mcp_tools.vault.tool import Assistant, Tool

SearchQuery = Annotated[Query, Meta(description="Plain words.")]

_EVERYTHING = "*"
_SNIPPET_LENGTH, _PASSAGE_LENGTH = 240, 1000
_LONGEST_PAGE = 1000
_WEAK = "Nothing matches well. Unless one of these plainly answers, say that you do not know."
_RIVALS = "Possibly outdated is a guess from wording. If both memories can be true, trust both."


class Found(msgspec.Struct, frozen=True):
    results: list[Memory | str]
    truncated: bool
    text: str | UnsetType = UNSET
    missing: list[str] | UnsetType = UNSET
    weak: bool | UnsetType = UNSET
    hint: str | UnsetType = UNSET


class Filtered(Tool, frozen=True, kw_only=True):
    limit: Annotated[Limit, Meta(description="At most.")] = 10
    project: Annotated[Line, Meta(description="Filter.")] = ""
    tags: Annotated[Lines, Meta(description="Has all.")] = ()
    type: Annotated[Line, Meta(description="Filter.")] = ""
    since: Annotated[str | int, Meta(description="Saved from (ISO date).")] = ""
    until: Annotated[str | int, Meta(description="Saved up to.")] = ""
    token_budget: Budget = DEFAULT_BUDGET

    def listing(self) -> List:
        return List(
            category=self.type,
            project=self.project,
            tags=self.tags,
            since=unix_time("since", self.since),
            until=unix_time("until", self.until, end_of_day=True),
            by_text_time=True,
            max_body=longest_text(self.token_budget),
        )

    def searching(self, query: str, effort: Effort, *, snippets: bool) -> Search:
        if not query.strip():
            raise ToolError("`query` is empty. Say what to look for, or * for the newest.")
        span = self.listing()
        return Search(
            query,
            self.limit,
            self.project,
            self.tags,
            span.since,
            span.until,
            effort,
            snippets,
            category=self.type,
            max_body=HELD,
        )


class Searching(Filtered, frozen=True, kw_only=True):
    date: Annotated[Line | int, Meta(description="About YYYY[-MM[-DD]] or FROM/TO.")] = ""
    include_outdated: Annotated[bool, Meta(description="The past too.")] = False
    include_general: Annotated[bool, Meta(description="And those in no project.")] = False

    async def find(
        self, assistant: Assistant, query: str, effort: Effort = "quick", *, snippets: bool
    ) -> tuple[list[Memory], bool]:
        """Return the matches, and whether they are weak."""
        about = str(self.date or "")
        if about:
            span_of(about, "date")  # So that a refusal names the argument as the model knows it.
        if query.strip() == _EVERYTHING:
            newest = await self._newest(assistant, about)
            return [_opening(memory) for memory in newest] if snippets else newest, False
        search = self.searching(query, effort, snippets=snippets)
        hits: Hits = await assistant.run(
            structs.replace(
                search,
                about=about,
                include_outdated=self.include_outdated,
                include_general=self.include_general,
            )
        )
        found = [_matched(hit, assistant.now, snippets) for hit in hits.results]
        return self._cut_around_matches(found, hits.results), hits.weak or not hits.results

    def _cut_around_matches(self, found: list[Memory], hits: list[Hit]) -> list[Memory]:
        """Of a long text that does not fit, keep the passage that matches, and not the start."""
        placed = {hit.id: (hit.body, hit.matched_at) for hit in hits if hit.matched_at is not None}
        if not placed:
            return found
        fitted, _ = within_budget(found, self.token_budget - tokens(_WEAK))
        room = {each.id: len(each.content) for each in fitted if each.truncated and each.content}
        return [
            structs.replace(each, content=around(*placed[each.id], room[each.id]), truncated=True)
            if each.id in placed and room.get(each.id, HELD + 1) < len(each.content or "")
            else each
            for each in found
        ]

    async def _newest(self, assistant: Assistant, about: str) -> list[Memory]:
        wanted = structs.replace(
            self.listing(),
            limit=_LONGEST_PAGE if about else self.limit,
            without_outdated=not self.include_outdated,
            include_general=self.include_general,
        )
        found: list[Memory] = []
        while True:
            page = await assistant.run(wanted)
            found += [Memory.of(a, assistant.now) for a in page.assets if _is_about(a.date, about)]
            if len(found) >= self.limit or not page.next:
                return found[: self.limit]
            wanted = structs.replace(wanted, cursor=page.next)

    def reply(self, memories: list[Memory], weak: bool, format: str) -> Found:
        show, hint = shown_as(format), _hint(memories, weak)
        budget = self.token_budget - (tokens({"weak": weak, "hint": hint}) if hint else 0)
        kept, cut = within_budget(memories, budget // 2 if format == "narrative" else budget, show)
        lines = (f"{rank}. {_caveat(each)}{each.snippet}" for rank, each in enumerate(kept, 1))
        text = "\n".join(lines) if format == "narrative" else UNSET
        cut = cut or any(each.truncated for each in kept)
        return Found([*map(show, kept)], cut, text, weak=weak or UNSET, hint=hint or UNSET)


class MemoryRecall(Searching, frozen=True):
    """Search memories, the best first. Use it before you answer about the user, their projects or
    their past. * gives the newest. `weak` means that nothing matches well.
    """

    name = "memory_recall"
    needs = Right.READ
    query: SearchQuery
    format: Annotated[
        Literal["full", "lean", "compact", "narrative"],
        Meta(description="Use lean. The last two give snippets."),
    ] = "full"

    async def run(self, assistant: Assistant) -> Found:
        snippets = self.format in ("compact", "narrative")
        return self.reply(*await self.find(assistant, self.query, snippets=snippets), self.format)


class MemorySmartSearch(Searching, frozen=True):
    """Search harder, for snippets. Use it when memory_recall found too little."""

    name = "memory_smart_search"
    needs = Right.READ
    query: SearchQuery = ""
    expand_ids: Annotated[
        tuple[Id, ...], Meta(max_length=100, description="Read these in full instead.")
    ] = msgspec.field(default=(), name="expandIds")
    format: Format = "full"

    async def run(self, assistant: Assistant) -> Found:
        if not self.expand_ids:
            found = await self.find(assistant, self.query, "thorough", snippets=True)
            return self.reply(*found, self.format)
        ids = tuple(dict.fromkeys(self.expand_ids))
        assets = (await assistant.run(ReadMany(ids, longest_text(self.token_budget)))).assets
        missing = sorted(set(ids) - {asset.id for asset in assets})
        reply = self.reply([Memory.of(a, assistant.now) for a in assets], False, self.format)
        return structs.replace(reply, missing=missing or UNSET)


def _hint(memories: list[Memory], weak: bool) -> str:
    if weak and memories:
        return _WEAK
    return _RIVALS if any(memory.possibly_outdated_by for memory in memories) else ""


def _matched(hit: Hit, now: int, as_snippet: bool) -> Memory:
    rival = hit.possibly_outdated_by or UNSET
    memory = structs.replace(Memory.of(hit, now), score=hit.score, possibly_outdated_by=rival)
    if as_snippet:
        return structs.replace(memory, content=UNSET, snippet=hit.snippet)
    is_read_in_parts = hit.category == DOCUMENT or hit.body_start is not UNSET
    if hit.matched_at is None or len(hit.body) <= _PASSAGE_LENGTH or not is_read_in_parts:
        return memory
    matching = around(hit.body, hit.matched_at, _PASSAGE_LENGTH)
    return structs.replace(memory, content=matching, truncated=True)


def _opening(memory: Memory) -> Memory:
    snippet = passage(memory.content or "", {}, _SNIPPET_LENGTH)
    return structs.replace(memory, content=UNSET, snippet=snippet)


def _caveat(memory: Memory) -> str:
    if memory.outdated:
        return "(outdated) "
    return "(possibly outdated) " if memory.possibly_outdated_by else ""


def _is_about(date: str, span: str) -> bool:
    if not (span and date):
        return not span
    (start, end), (first, last) = days_of(date), span_of(span, "date")
    return start <= last and first <= end
