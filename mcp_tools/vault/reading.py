from collections.abc import Awaitable, Callable
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.history.reading import ArchiveHistory, ArchiveRead, Version
from center.search.operations import Limit
from center.vault.assets import Asset, Read
from center.vault.content import Id
from center.vault.listing import Cursor
from mcp_tools.backend import ToolError
from mcp_tools.vault.lean import line, shown_as
from mcp_tools.vault.memory import (
    DEFAULT_BUDGET,
    Budget,
    Format,
    Memory,
    MemoryId,
    Show,
    iso_time,
    start_of,
    tokens,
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
    def of(
        cls, asset: Asset, offset: int = 0, budget: int = DEFAULT_BUDGET, now: int = 0
    ) -> "Part":
        """The parts add up to the exact text, and each holds some of it however low the budget."""
        whole = frame = structs.replace(Memory.of(asset, now), content="")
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
    """Read one memory in full. A long text comes in parts."""

    name = "memory_get"
    needs = Right.READ
    id: MemoryId
    revision: Annotated[Id | None, Meta(description="From memory_history.")] = None
    offset: Annotated[int, Meta(ge=0, description="A reply's `next_offset`.")] = 0
    token_budget: Budget = DEFAULT_BUDGET

    async def run(self, assistant: Assistant) -> Part:
        read = ArchiveRead(self.id, self.revision) if self.revision else Read(self.id)
        asset = await assistant.run(read)
        if self.offset > len(asset.body):
            raise ToolError(f"`offset` is past the end: the text has {len(asset.body)} characters.")
        return Part.of(asset, self.offset, self.token_budget, assistant.now)


class Listed(msgspec.Struct, frozen=True):
    memories: list[Memory | str]
    next: str | UnsetType | None
    truncated: bool


class MemoryList(Filtered, frozen=True):
    """List memories, the newest first, outdated ones too."""

    name = "memory_list"
    needs = Right.READ
    forgotten: Annotated[bool, Meta(description="List those instead.")] = False
    cursor: Annotated[Cursor | None, Meta(description="A reply's `next`.")] = None
    format: Format = "full"

    async def run(self, assistant: Assistant) -> Listed:
        # The forgotten are listed by when they were forgotten.
        wanted = structs.replace(
            self.listing(),
            cursor=self.cursor,
            deleted=self.forgotten,
            by_text_time=not self.forgotten,
        )

        async def load(limit: int) -> tuple[list[Memory], str | None]:
            page = await assistant.run(structs.replace(wanted, limit=limit))
            return [Memory.of(summary, assistant.now) for summary in page.assets], page.next

        show = shown_as(self.format)
        kept, cursor, cut = await _fitting_page(load, self.limit, self.token_budget, show)
        return Listed([*map(show, kept)], _next(cursor, self.format), cut)


class Revisions(msgspec.Struct, frozen=True):
    revisions: list[Memory | str]
    next: str | UnsetType | None
    truncated: bool


class MemoryHistory(Tool, frozen=True):
    """List a memory's revisions, the newest first, with who made each."""

    name = "memory_history"
    needs = Right.READ
    id: MemoryId
    limit: Annotated[Limit, Meta(description="At most.")] = 10
    cursor: Annotated[
        Annotated[str, Meta(pattern=r"^[1-9][0-9]{0,8}$")] | None,
        Meta(description="A reply's `next`."),
    ] = None
    token_budget: Budget = DEFAULT_BUDGET
    format: Annotated[
        Literal["full", "lean"], Meta(description="Use lean: lines start with the revision.")
    ] = "full"

    async def run(self, assistant: Assistant) -> Revisions:
        async def read(version: Version) -> Memory:
            asset = await assistant.run(ArchiveRead(self.id, version.revision))
            # Here the question is who made each change, even one that left the text alone.
            memory = structs.replace(
                Memory.of(asset, assistant.now),
                saved_at=iso_time(asset.updated_at),
                saved_by=asset.author.client or asset.author.subject,
            )
            if version.deleted:
                return structs.replace(memory, content=UNSET, forgotten=True)
            return memory

        async def load(limit: int) -> tuple[list[Memory], str | None]:
            before = int(self.cursor) if self.cursor else None
            page = await assistant.run(ArchiveHistory(self.id, limit, before))
            memories = [await read(version) for version in reversed(page.revisions)]
            return memories, str(page.next) if page.next else None

        def show(memory: Memory) -> Memory | str:
            if self.format == "full":
                return memory
            return f"{line(structs.replace(memory, id=memory.revision))} (by {memory.saved_by})"

        kept, cursor, cut = await _fitting_page(load, self.limit, self.token_budget, show)
        return Revisions([*map(show, kept)], _next(cursor, self.format), cut)


def _next(cursor: str | None, format: str) -> str | UnsetType | None:
    return UNSET if format == "lean" and not cursor else cursor


async def _fitting_page(
    load: Callable[[int], Awaitable[tuple[list[Memory], str | None]]],
    limit: int,
    budget: int,
    show: Show,
) -> tuple[list[Memory], str | None, bool]:
    """A shorter page is loaded where entries would be dropped, so that its cursor skips none."""
    shortened = False
    while True:
        memories, cursor = await load(limit)
        kept, cut = within_budget(memories, budget - _ENVELOPE, show)
        if len(kept) == len(memories):
            return kept, cursor, cut or shortened
        if len(memories) == 1:
            bare = structs.replace(memories[0], content=UNSET, tags=(), files=(), truncated=True)
            return [bare], cursor, True
        limit, shortened = max(len(kept), 1), True
