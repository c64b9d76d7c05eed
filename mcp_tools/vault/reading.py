from collections.abc import Awaitable, Callable
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.history.reading import ArchiveHistory, ArchiveRead, Version
from center.search.operations import Limit
from center.vault.assets import Asset, Read
from center.vault.content import Id, Line
from center.vault.listing import Cursor, List
from mcp_tools.backend import ToolError
from mcp_tools.vault.memory import (
    DEFAULT_BUDGET,
    Budget,
    Memory,
    MemoryId,
    start_of,
    tokens,
    unix_time,
    within_budget,
)
from mcp_tools.vault.searching import Filtered
from mcp_tools.vault.tool import Assistant, Tool

_ENVELOPE = 24
_LEAST_TEXT = 16


class Part(msgspec.Struct, frozen=True):
    memory: Memory
    truncated: bool
    next_offset: int | UnsetType = UNSET

    @classmethod
    def of(cls, asset: Asset, offset: int = 0, budget: int = DEFAULT_BUDGET) -> "Part":
        """The parts add up to the exact text, and each holds some of it however low the budget."""
        whole = frame = structs.replace(Memory.of(asset), content="")
        while (frame.tags or frame.files) and tokens(frame) > budget // 2:
            tags, files = (each[: len(each) // 2] for each in (frame.tags, frame.files))
            frame = structs.replace(frame, tags=tags, files=files)
        room = max(budget - _ENVELOPE - tokens(frame), _LEAST_TEXT)
        text = start_of(asset.body[offset:], room)
        end = offset + len(text)
        has_more = end < len(asset.body)
        memory = structs.replace(frame, content=text)
        return cls(memory, has_more or frame != whole, end if has_more else UNSET)


class MemoryGet(Tool, frozen=True):
    """Read one memory in full. Use it when a result was cut, or before you change a memory. A long
    text comes in parts: pass `next_offset` as `offset` for the next.
    """

    name = "memory_get"
    needs = Right.READ
    id: MemoryId
    revision: Annotated[
        Id | None, Meta(description="An earlier revision to read, from memory_history.")
    ] = None
    offset: Annotated[int, Meta(ge=0, description="The character to start at.")] = 0
    token_budget: Budget = DEFAULT_BUDGET

    async def run(self, assistant: Assistant) -> Part:
        read = ArchiveRead(self.id, self.revision) if self.revision else Read(self.id)
        asset = await assistant.run(read)
        if self.offset > len(asset.body):
            raise ToolError(f"`offset` is past the end: the text has {len(asset.body)} characters.")
        return Part.of(asset, self.offset, self.token_budget)


class Listed(msgspec.Struct, frozen=True):
    memories: list[Memory]
    next: str | None
    truncated: bool


class MemoryList(Filtered, frozen=True):
    """List memories, the newest first. Use it to show what is remembered, or what was saved or
    forgotten lately. To find something by its subject, use memory_recall.
    """

    name = "memory_list"
    needs = Right.READ
    type: Annotated[Line, Meta(description="Only memories of this type.")] = ""
    forgotten: Annotated[bool, Meta(description="List the forgotten memories instead.")] = False
    cursor: Annotated[Cursor | None, Meta(description="The last page's `next`.")] = None

    async def run(self, assistant: Assistant) -> Listed:
        wanted = List(
            cursor=self.cursor,
            category=self.type,
            project=self.project,
            tags=self.tags,
            deleted=self.forgotten,
            since=unix_time("since", self.since),
            until=unix_time("until", self.until, end_of_day=True),
        )

        async def load(limit: int) -> tuple[list[Memory], str | None]:
            page = await assistant.run(structs.replace(wanted, limit=limit))
            return [Memory.of(summary) for summary in page.assets], page.next

        return Listed(*await _fitting_page(load, self.limit, self.token_budget))


class Revisions(msgspec.Struct, frozen=True):
    revisions: list[Memory]
    next: str | None
    truncated: bool


class MemoryHistory(Tool, frozen=True):
    """List a memory's revisions, the newest first, with who wrote each. It works for a forgotten
    memory too. Use it to see what changed, or to choose a revision for memory_restore.
    """

    name = "memory_history"
    needs = Right.READ
    id: MemoryId
    limit: Annotated[Limit, Meta(description="How many revisions at most.")] = 10
    cursor: Annotated[
        Annotated[str, Meta(pattern=r"^[1-9][0-9]{0,8}$")] | None,
        Meta(description="The last page's `next`."),
    ] = None
    token_budget: Budget = DEFAULT_BUDGET

    async def run(self, assistant: Assistant) -> Revisions:
        async def read(version: Version) -> Memory:
            memory = Memory.of(await assistant.run(ArchiveRead(self.id, version.revision)))
            if version.deleted:
                return structs.replace(memory, content=UNSET, forgotten=True)
            return memory

        async def load(limit: int) -> tuple[list[Memory], str | None]:
            before = int(self.cursor) if self.cursor else None
            page = await assistant.run(ArchiveHistory(self.id, limit, before))
            memories = [await read(version) for version in reversed(page.revisions)]
            return memories, str(page.next) if page.next else None

        return Revisions(*await _fitting_page(load, self.limit, self.token_budget))


async def _fitting_page(
    load: Callable[[int], Awaitable[tuple[list[Memory], str | None]]], limit: int, budget: int
) -> tuple[list[Memory], str | None, bool]:
    """A shorter page is loaded where entries would be dropped, so that its cursor skips none."""
    shortened = False
    while True:
        memories, cursor = await load(limit)
        kept, cut = within_budget(memories, budget - _ENVELOPE)
        if len(kept) == len(memories):
            return kept, cursor, cut or shortened
        if len(memories) == 1:
            bare = structs.replace(memories[0], content=UNSET, tags=(), files=(), truncated=True)
            return [bare], cursor, True
        limit, shortened = max(len(kept), 1), True
