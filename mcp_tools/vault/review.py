"""The tool with which an assistant tidies duplicates and conflicts."""

from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.rights import Right
from center.memory.review import Choice, Review, Settle
from center.vault.content import Id, Line
from center.vault.listing import Cursor, Summary
from mcp_tools.backend import ToolError
from mcp_tools.vault.memory import Format, iso_time, start_of
from mcp_tools.vault.tool import Assistant, Tool

_TOKENS_OF_A_TEXT = 300


class Rival(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    written: str
    content: str
    date: str = ""
    project: str = ""
    truncated: bool = False

    @classmethod
    def of(cls, memory: Summary) -> "Rival":
        body = memory.body or ""
        is_in_body = body.lstrip().startswith(memory.title.removesuffix("…"))
        text = body if is_in_body else f"{memory.title}\n{body}".strip()
        shown, day = start_of(text, _TOKENS_OF_A_TEXT), iso_time(memory.written_at)[:10]
        return cls(memory.id, day, shown, memory.date, memory.project, shown != text)


class Rivals(msgspec.Struct, frozen=True):
    newer: Rival
    older: Rival
    seen: str


class Reviewed(msgspec.Struct, frozen=True, omit_defaults=True):
    note: str
    pairs: list[Rivals] = []
    next: str | None = None


class MemoryReview(Tool, frozen=True):
    """List pairs of memories that may repeat or contradict each other. Use it when the user asks
    you to tidy up. To settle one, call again with its ids, its `seen` and a `choice`.
    """

    name = "memory_review"
    needs = Right.READ | Right.WRITE
    destructive = True
    cursor: Annotated[Cursor | None, Meta(description="The last `next`.")] = None
    newer: Annotated[Id | None, Meta(description="Its id.")] = None
    older: Annotated[Id | None, Meta(description="Its id.")] = None
    seen: Annotated[Line, Meta(description="As listed.")] = ""
    choice: Annotated[Choice | None, Meta(description="One not kept becomes outdated.")] = None
    content: Annotated[str, Meta(description="For merge: the text that replaces both.")] = ""
    format: Format = "lean"
    """Its one reply is lean already. It is taken because the instructions say to pass it."""

    async def run(self, assistant: Assistant) -> Reviewed:
        if not (self.newer or self.older or self.choice or self.content):
            return await self._list(assistant)
        if not (self.newer and self.older and self.choice):
            raise ToolError("To settle a pair, give `newer`, `older`, `seen` and `choice`.")
        kept = await assistant.run(
            Settle(self.newer, self.older, self.choice, self.seen, self.content)
        )
        if self.choice == "keep_both":
            return Reviewed("Both stay, and this pair will not be listed again.")
        replaced = self.newer if kept.asset == self.older else self.older
        return Reviewed(f"{kept.asset} stays. {replaced} is outdated: skip its other pairs.")

    async def _list(self, assistant: Assistant) -> Reviewed:
        page = await assistant.run(Review(cursor=self.cursor))
        pairs = [Rivals(Rival.of(p.newer), Rival.of(p.older), p.seen) for p in page.pairs]
        note = (
            "These are guesses. Choose keep_both if both are true, and ask the user if unsure. "
            "Before a merge, read a truncated one with memory_get."
            if pairs
            else "No pairs here."
        )
        return Reviewed(
            note + " For more, pass `next` as `cursor`." * bool(page.next), pairs, page.next
        )
