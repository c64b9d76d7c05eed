from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.search.operations import Effort, Hit, Limit, Query, Search
from center.vault.assets import ReadMany
from center.vault.content import Id, Line, Lines
from mcp_tools.backend import ToolError
from mcp_tools.vault.memory import DEFAULT_BUDGET, Budget, Memory, unix_time, within_budget
from mcp_tools.vault.tool import Assistant, Tool

SearchQuery = Annotated[Query, Meta(description="What to look for, in plain words.")]


class Found(msgspec.Struct, frozen=True):
    results: list[Memory]
    truncated: bool
    text: str | UnsetType = UNSET
    missing: list[str] | UnsetType = UNSET


class Filtered(Tool, frozen=True, kw_only=True):
    limit: Annotated[Limit, Meta(description="How many results at most.")] = 10
    project: Annotated[Line, Meta(description="Only memories of this project.")] = ""
    tags: Annotated[Lines, Meta(description="Only memories that have all these tags.")] = ()
    since: Annotated[str | int, Meta(description="Only those saved from this ISO date on.")] = ""
    until: Annotated[str | int, Meta(description="Only those saved up to this ISO date.")] = ""
    token_budget: Budget = DEFAULT_BUDGET

    async def search(
        self, assistant: Assistant, query: str, effort: Effort = "quick", *, snippets: bool = False
    ) -> list[Hit]:
        if not query.strip():
            raise ToolError("`query` is empty. Say what to look for.")
        since = unix_time("since", self.since)
        until = unix_time("until", self.until, end_of_day=True)
        search = Search(query, self.limit, self.project, self.tags, since, until, effort, snippets)
        return (await assistant.run(search)).results


class MemoryRecall(Filtered, frozen=True):
    """Search the user's memories and return their full text, the best match first. Use it before
    you answer anything about the user, their preferences, their projects or earlier chats.
    """

    name = "memory_recall"
    needs = Right.READ
    query: SearchQuery
    format: Annotated[
        Literal["full", "compact", "narrative"],
        Meta(description="compact gives snippets; narrative adds them as a numbered list."),
    ] = "full"

    async def run(self, assistant: Assistant) -> Found:
        hits = await self.search(assistant, self.query, snippets=self.format != "full")
        if self.format != "narrative":
            memories = map(_whole if self.format == "full" else _brief, hits)
            return Found(*within_budget(list(memories), self.token_budget))
        results, cut = within_budget([_brief(hit) for hit in hits], self.token_budget // 2)
        lines = (f"{rank}. {memory.snippet}" for rank, memory in enumerate(results, 1))
        return Found(results, cut, text="\n".join(lines))


class MemorySmartSearch(Filtered, frozen=True):
    """Search the user's memories and return short snippets. Use it to survey a broad topic or
    when memory_recall found too little, then pass the ids that matter as `expandIds` to read them.
    """

    name = "memory_smart_search"
    needs = Right.READ
    query: SearchQuery = ""
    expand_ids: Annotated[
        tuple[Id, ...],
        Meta(max_length=100, description="Ids to read in full, instead of a search."),
    ] = msgspec.field(default=(), name="expandIds")

    async def run(self, assistant: Assistant) -> Found:
        if not self.expand_ids:
            hits = await self.search(assistant, self.query, "thorough", snippets=True)
            return Found(*within_budget([_brief(hit) for hit in hits], self.token_budget))
        ids = tuple(dict.fromkeys(self.expand_ids))
        assets = (await assistant.run(ReadMany(ids))).assets
        missing = sorted(set(ids) - {asset.id for asset in assets})
        results, cut = within_budget([Memory.of(asset) for asset in assets], self.token_budget)
        return Found(results, cut, missing=missing or UNSET)


def _whole(hit: Hit) -> Memory:
    return structs.replace(Memory.of(hit), score=hit.score)


def _brief(hit: Hit) -> Memory:
    return structs.replace(_whole(hit), content=UNSET, snippet=hit.snippet)
