import asyncio
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.search.operations import Facets
from center.vault.content import Line
from center.vault.listing import List, Listing, Summary
from mcp_tools.vault.lean import shown_as
from mcp_tools.vault.memory import (
    DEFAULT_BUDGET,
    Budget,
    Format,
    Memory,
    longest_text,
    tokens,
    within_budget,
)
from mcp_tools.vault.salience import Salience
from mcp_tools.vault.tool import Assistant, Tool

_MOST_PROJECTS = 50
_LATEST = 10
_CONSIDERED = 1000
_BACKGROUND = {"full": 15, "lean": 40}
_BACKGROUND_TEXT = 100
"""Tokens for each, on average, so that long notes do not fill a chat that never asked for them."""
_ENVELOPE = 24

Section = list[Memory | str]


class Context(msgspec.Struct, frozen=True):
    pinned: Section | UnsetType
    preferences: Section | UnsetType
    recent: Section | UnsetType
    projects: list[str] | UnsetType
    truncated: bool
    decisions: Section | UnsetType = UNSET
    """A project's, apart from those in an earlier section."""
    background: Section | UnsetType = UNSET


class MemoryContext(Tool, frozen=True):
    """Call once as a chat starts: pinned memories, preferences, the latest, and background."""

    name = "memory_context"
    needs = Right.READ
    project: Annotated[Line, Meta(description="The one at hand.")] = ""
    token_budget: Budget = DEFAULT_BUDGET
    format: Format = "full"

    async def run(self, assistant: Assistant) -> Context:
        known = list((await assistant.run(Facets(_MOST_PROJECTS + 1, self.project))).projects)
        projects = known[:_MOST_PROJECTS]
        while projects and tokens(projects) > self.token_budget // 8:
            projects.pop()
        own = List(
            project=self.project,
            by_text_time=True,
            without_outdated=True,
            max_body=longest_text(self.token_budget),
        )
        current = structs.replace(own, include_general=True)
        pinned = await assistant.run(structs.replace(current, pinned=True))
        liked = await assistant.run(structs.replace(current, category="preference"))
        latest = await assistant.run(own)
        decided = Listing([], None)
        if self.project:
            decided = await assistant.run(structs.replace(own, category="decision"))
        others = await assistant.run(structs.replace(current, limit=_CONSIDERED))
        wanted = await asyncio.to_thread(
            self._chosen, pinned.assets, liked.assets, latest.assets, decided.assets, others.assets
        )
        sections, cut = self._fitted(wanted, self.token_budget - _ENVELOPE - tokens(projects))
        cut = cut or projects != known or bool(pinned.next or liked.next or decided.next)
        first, second, recent, decisions, background = sections
        if self.format == "full":
            return Context(
                first, second, recent, projects, cut, decisions or UNSET, background or UNSET
            )
        return Context(
            first or UNSET,
            second or UNSET,
            recent or UNSET,
            projects or UNSET,
            cut,
            decisions or UNSET,
            background or UNSET,
        )

    def _chosen(
        self,
        pinned: Sequence[Summary],
        liked: Sequence[Summary],
        latest: Sequence[Summary],
        decided: Sequence[Summary],
        others: Sequence[Summary],
    ) -> list[list[Memory]]:
        salience = Salience([*others, *pinned, *liked, *latest, *decided])
        pinned = salience.without_repeats(pinned, [])
        liked = salience.without_repeats(liked, pinned)
        latest = salience.without_repeats(latest, [*pinned, *liked])[:_LATEST]
        decided = salience.without_repeats(decided, [*pinned, *liked, *latest])
        rest = salience.without_repeats(others, [*pinned, *liked, *latest, *decided])
        background = salience.ranked(rest, _BACKGROUND[self.format])
        return [[*map(Memory.of, each)] for each in (pinned, liked, latest, decided, background)]

    def _fitted(self, wanted: list[list[Memory]], left: int) -> tuple[list[Section], bool]:
        show, cut = shown_as(self.format), False
        sections: list[Section] = []
        for index, section in enumerate(wanted, 1):
            later = [[*map(show, each)] for each in wanted[index:] if each]
            # A section comes before the next, but leaves it something.
            room = left - min(tokens(later) + _ENVELOPE * len(later), left // 3)
            if index == len(wanted):
                frames = [show(structs.replace(memory, content="")) for memory in section]
                room = min(room, _ENVELOPE + tokens(frames) + _BACKGROUND_TEXT * len(section))
            kept, was_cut = within_budget(section, room, show)
            sections.append([*map(show, kept)])
            left, cut = left - tokens(sections[-1]), cut or was_cut
        return sections, cut
