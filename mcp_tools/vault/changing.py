from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from center.access.rights import Right
from center.history.reading import ArchiveHistory, ArchiveRead
from center.history.restoring import Reapply
from center.vault.assets import Delete, Put
from center.vault.content import Fields, Id, Line, Lines
from center.vault.operation import Written
from mcp_tools.backend import ToolError
from mcp_tools.vault.memory import MemoryId
from mcp_tools.vault.saving import Files, Pinned, Project, Saved, Type, echo
from mcp_tools.vault.tool import Assistant, Tool

Expected = Annotated[
    Id | None, Meta(description="The revision that you read. If it is not the latest, this fails.")
]


class MemoryUpdate(Tool, frozen=True):
    """Change a memory. Use it when a saved fact is wrong or out of date, instead of saving another.
    What you leave out stays as it is, and the earlier revision is kept.
    """

    name = "memory_update"
    needs = Right.READ | Right.WRITE
    destructive = True
    id: MemoryId
    content: Annotated[str, Meta(description="The whole new text.")] | UnsetType = UNSET
    title: Annotated[Line, Meta(description="A short heading.")] | UnsetType = UNSET
    type: Type | UnsetType = UNSET
    concepts: Annotated[Lines, Meta(description="All its tags.")] | UnsetType = UNSET
    tags: Annotated[Lines, Meta(description="Another name for `concepts`.")] | UnsetType = UNSET
    files: Files | UnsetType = UNSET
    project: Project | UnsetType = UNSET
    pinned: Pinned | UnsetType = UNSET
    expected_revision: Expected = None

    async def run(self, assistant: Assistant) -> Saved:
        if self.content is not UNSET and not self.content.strip():
            raise ToolError("`content` is empty. To remove a memory, use memory_forget.")
        lists = [each for each in (self.concepts, self.tags) if each is not UNSET]
        fields = Fields(
            title=self.title,
            body=self.content,
            category=self.type,
            tags=tuple(dict.fromkeys(tag for each in lists for tag in each)) if lists else UNSET,
            files=self.files,
            project=self.project,
            pinned=self.pinned,
        )
        if not fields.given():
            raise ToolError("Give something to change, such as `content`.")
        written = await assistant.run(Put(fields, self.id, self.expected_revision))
        return await _saved(assistant, written)


class MemoryRestore(Tool, frozen=True):
    """Bring back a forgotten memory, or an earlier revision of a memory. Use it to take back a
    mistaken memory_forget or memory_update. The revision that it replaces is kept.
    """

    name = "memory_restore"
    needs = Right.READ | Right.WRITE
    destructive = True
    id: MemoryId
    revision: Annotated[
        Id | None, Meta(description="From memory_history. Leave it out to undo a memory_forget.")
    ] = None
    expected_revision: Expected = None

    async def run(self, assistant: Assistant) -> Saved:
        versions = (await assistant.run(ArchiveHistory(self.id, 1000))).revisions
        if any(each.deleted and each.revision == self.revision for each in versions):
            raise ToolError("That `revision` is where it was forgotten. Give an earlier one.")
        revision = self.revision
        if revision is None and versions and versions[-1].deleted:
            revision = next((each.revision for each in versions[::-1] if not each.deleted), None)
        if revision is None:
            raise ToolError("Give the `revision` to bring back. memory_history lists them.")
        written = await assistant.run(Reapply(self.id, revision, self.expected_revision))
        return await _saved(assistant, written)


class Forgotten(msgspec.Struct, frozen=True):
    success: bool
    id: str
    undo: str = "To bring it back, call memory_restore with this id. memory_history still shows it."


class MemoryForget(Tool, frozen=True):
    """Forget a memory, so that no assistant recalls it. Use it when the user asks you to, or when
    a fact no longer holds. Its history is kept, and memory_restore brings it back.
    """

    name = "memory_forget"
    needs = Right.DELETE
    destructive = True
    id: MemoryId
    expected_revision: Expected = None

    async def run(self, assistant: Assistant) -> Forgotten:
        return Forgotten(True, (await assistant.run(Delete(self.id, self.expected_revision))).asset)


async def _saved(assistant: Assistant, written: Written) -> Saved:
    return Saved(True, echo(await assistant.run(ArchiveRead(written.asset, written.revision))))
