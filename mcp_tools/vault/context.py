from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.rights import Right
from center.search.operations import Facets
from center.vault.content import Line
from center.vault.listing import List
from mcp_tools.vault.memory import DEFAULT_BUDGET, Budget, Memory, tokens, within_budget
from mcp_tools.vault.tool import Assistant, Tool

_MOST_PROJECTS = 50
_LATEST = 10
_ENVELOPE = 20


class Context(msgspec.Struct, frozen=True):
    pinned: list[Memory]
    preferences: list[Memory]
    recent: list[Memory]
    projects: list[str]
    truncated: bool


class MemoryContext(Tool, frozen=True):
    """Load what a new chat should know: pinned memories, the user's preferences, the latest
    memories and the names of their projects. Call it once, at the start of a chat.
    """

    name = "memory_context"
    needs = Right.READ
    project: Annotated[Line, Meta(description="The project at hand, to get its latest.")] = ""
    token_budget: Budget = DEFAULT_BUDGET

    async def run(self, assistant: Assistant) -> Context:
        known = list((await assistant.run(Facets(_MOST_PROJECTS + 1))).projects)
        projects = known[:_MOST_PROJECTS]
        while projects and tokens(projects) > self.token_budget // 8:
            projects.pop()
        pinned = await assistant.run(List(pinned=True))
        preferences = await assistant.run(List(category="preference"))
        recent = await assistant.run(List(_LATEST, project=self.project))
        cut = projects != known or bool(pinned.next or preferences.next)
        wanted = [[Memory.of(a) for a in page.assets] for page in (pinned, preferences, recent)]

        left = self.token_budget - _ENVELOPE - tokens(projects)
        sections: list[list[Memory]] = []
        while wanted:
            section, *later = wanted
            ids = {memory.id for memory in section}
            wanted = [[memory for memory in each if memory.id not in ids] for each in later]
            # A section comes before the next, but leaves it something.
            reserved = min(tokens(wanted) + _ENVELOPE * len(wanted), left // 3)
            kept, was_cut = within_budget(section, left - reserved)
            sections.append(kept)
            left, cut = left - tokens(kept), cut or was_cut
        return Context(sections[0], sections[1], sections[2], projects, cut)
