"""The two tools that ChatGPT's deep research looks for, in the shapes that it expects."""

import msgspec
from msgspec import UNSET, UnsetType

from center.access.rights import Right
from center.vault.assets import Read
from mcp_tools.vault.memory import DEFAULT_BUDGET, MemoryId, tokens, within_budget
from mcp_tools.vault.reading import Part
from mcp_tools.vault.searching import MemoryRecall, SearchQuery
from mcp_tools.vault.tool import Assistant, Tool


class Citation(msgspec.Struct, frozen=True):
    id: str
    title: str
    url: str


class Citations(msgspec.Struct, frozen=True):
    results: list[Citation]
    truncated: bool | UnsetType = UNSET
    weak: bool | UnsetType = UNSET


class ResearchSearch(Tool, frozen=True):
    """In research, find memories to cite, then fetch them. In a chat, use memory_recall."""

    name = "search"
    needs = Right.READ
    query: SearchQuery

    async def run(self, assistant: Assistant) -> Citations:
        found, weak = await MemoryRecall(self.query).find(assistant, self.query, snippets=True)
        kept, cut = within_budget(found, DEFAULT_BUDGET)
        results = [Citation(m.id, m.title, assistant.page_of(m.id)) for m in kept]
        return Citations(results, cut or UNSET, weak or UNSET)


class Metadata(msgspec.Struct, frozen=True):
    revision: str
    type: str
    tags: tuple[str, ...]
    project: str
    saved_at: str
    saved_by: str
    truncated: bool
    next_offset: int | UnsetType
    outdated: bool | UnsetType = UNSET


class Document(Citation, frozen=True):
    text: str
    metadata: Metadata


class ResearchFetch(Tool, frozen=True):
    """Read a memory that search found. If it is cut, memory_get reads on from `next_offset`."""

    name = "fetch"
    needs = Right.READ
    id: MemoryId

    async def run(self, assistant: Assistant) -> Document:
        url = assistant.page_of(self.id)
        asset = await assistant.run(Read(self.id))
        part = Part.of(asset, budget=DEFAULT_BUDGET - tokens(url), now=assistant.now)
        memory = part.memory
        metadata = Metadata(
            memory.revision,
            memory.type,
            memory.tags,
            memory.project,
            memory.saved_at,
            memory.saved_by,
            part.truncated,
            part.next_offset,
            memory.outdated,
        )
        return Document(memory.id, memory.title, url, memory.content or "", metadata)
