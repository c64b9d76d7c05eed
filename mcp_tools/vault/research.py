"""The two tools that ChatGPT's deep research looks for, in the shapes that it expects."""

import msgspec
from msgspec import UNSET, UnsetType

from center.access.rights import Right
from center.vault.assets import Read
from mcp_tools.vault.memory import DEFAULT_BUDGET, MemoryId, tokens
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


class ResearchSearch(Tool, frozen=True):
    """Search the user's memories for sources to cite. Use it in research, then read a result with
    fetch. In a chat, memory_recall gives the text in one step.
    """

    name = "search"
    needs = Right.READ
    query: SearchQuery

    async def run(self, assistant: Assistant) -> Citations:
        found = await MemoryRecall(self.query, format="compact").run(assistant)
        results = [Citation(m.id, m.title, assistant.page_of(m.id)) for m in found.results]
        return Citations(results, found.truncated or UNSET)


class Metadata(msgspec.Struct, frozen=True):
    revision: str
    type: str
    tags: tuple[str, ...]
    project: str
    saved_at: str
    saved_by: str
    truncated: bool
    next_offset: int | UnsetType


class Document(Citation, frozen=True):
    text: str
    metadata: Metadata


class ResearchFetch(Tool, frozen=True):
    """Read a memory that search found, to quote or cite it. If its text was cut, pass
    `metadata.next_offset` to memory_get as `offset` for the rest.
    """

    name = "fetch"
    needs = Right.READ
    id: MemoryId

    async def run(self, assistant: Assistant) -> Document:
        url = assistant.page_of(self.id)
        part = Part.of(await assistant.run(Read(self.id)), budget=DEFAULT_BUDGET - tokens(url))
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
        )
        return Document(memory.id, memory.title, url, memory.content or "", metadata)
