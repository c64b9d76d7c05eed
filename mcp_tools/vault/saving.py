from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from center.access.rights import Right
from center.search.operations import MAX_QUERY, Search
from center.search.text import overlap, query_terms
from center.vault.assets import Asset, Put, Read
from center.vault.content import Fields, Line, Lines
from mcp_tools.backend import ToolError
from mcp_tools.vault.memory import Memory, within_budget
from mcp_tools.vault.tool import Assistant, Tool

_SIMILAR_OVERLAP = 0.5
_ECHO_BUDGET = 2000

Title = Annotated[Line, Meta(description="A short heading. Leave it out for a one-line fact.")]
Type = Annotated[
    Line, Meta(description="fact, preference, decision, pattern, architecture, bug or workflow.")
]
Tags = Annotated[Lines, Meta(description="A few tags.")]
Files = Annotated[Lines, Meta(description="Paths of the files that it is about.")]
Project = Annotated[Line, Meta(description="The project's name, if it is about one.")]
Pinned = Annotated[bool, Meta(description="Whether every new chat should know it.")]


class Receipt(msgspec.Struct, frozen=True):
    """All that a caller who cannot read gets back."""

    id: str
    revision: str


class Saved(msgspec.Struct, frozen=True):
    success: bool
    memory: Memory | Receipt
    duplicate: bool | UnsetType = UNSET
    similar: list[Memory] | UnsetType = UNSET


def echo(asset: Asset) -> Memory | Receipt:
    fitted, _ = within_budget([Memory.of(asset)], _ECHO_BUDGET)
    return fitted[0] if fitted else Receipt(asset.id, asset.revision)


class MemorySave(Tool, frozen=True):
    """Save one lasting fact, preference or decision, so that any of the user's assistants can
    recall it later. Use it when the user tells you something worth keeping, or asks you to
    remember. It never replaces another memory; near matches come back as `similar`.
    """

    name = "memory_save"
    needs = Right.WRITE
    content: Annotated[str, Meta(description="The fact, written to make sense out of context.")]
    title: Title = ""
    type: Type = ""
    concepts: Tags = ()
    files: Files = ()
    project: Project = ""
    pinned: Pinned = False

    async def run(self, assistant: Assistant) -> Saved:
        if not self.content.strip():
            raise ToolError("`content` is empty. Give the fact to remember.")
        may_read = Right.READ in assistant.caller.rights
        similar = await self._similar(assistant) if may_read else []
        fields = Fields(
            title=self.title,
            body=self.content,
            category=self.type,
            tags=tuple(dict.fromkeys(self.concepts)),
            files=self.files,
            project=self.project,
            pinned=self.pinned,
        )
        written = await assistant.run(Put(fields, unless_duplicate=True))
        if not may_read:
            return Saved(True, Receipt(written.asset, written.revision))
        memory = echo(await assistant.run(Read(written.asset)))
        if written.duplicate:
            return Saved(True, memory, duplicate=True)
        return Saved(True, memory, similar=similar or UNSET)

    async def _similar(self, assistant: Assistant) -> list[Memory]:
        text = self.content[:MAX_QUERY]
        terms = query_terms(text)
        hits = (await assistant.run(Search(text, limit=3, effort="exact", snippets=False))).results
        near = [hit for hit in hits if overlap(terms, hit.body[:MAX_QUERY]) >= _SIMILAR_OVERLAP]
        return within_budget([Memory.of(hit) for hit in near], _ECHO_BUDGET)[0]
