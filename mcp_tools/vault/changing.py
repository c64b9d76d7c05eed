from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.cards.updating import CardUpdate
from center.errors import NotFound
from center.history.reading import ArchiveHistory, ArchiveRead
from center.history.restoring import Reapply
from center.projects.names import without_credentials
from center.vault.assets import Asset, Delete, Put, Read
from center.vault.content import Fields, Id
from center.vault.generated_text import is_structured
from center.vault.operation import Written
from mcp_tools.backend import ToolError
from mcp_tools.vault.card_lines import edited_lines
from mcp_tools.vault.memory import Format, Memory, MemoryId, start_of
from mcp_tools.vault.saving import (
    About,
    Concepts,
    Expires,
    Files,
    Pinned,
    Project,
    Receipt,
    Replaced,
    Saved,
    Tags,
    Title,
    Type,
    date_of,
    echo,
    expiry_of,
    outdated_hint,
)
from mcp_tools.vault.tool import Assistant, Tool

Expected = Annotated[Id | None, Meta(description="Fail if not the latest.")]

_Several = Annotated[tuple[Id, ...], Meta(max_length=100)]
_CLEARABLE = {
    "title": "title",
    "type": "category",
    "tags": "tags",
    "files": "files",
    "project": "project",
    "pinned": "pinned",
    "date": "date",
    "expires": "expires",
}
"""Each argument, and the field that it sets."""
_HINT_BUDGET = 500
_PUT_BACK = (
    "This card's text repeats its data, and what you left out of that was put back. To remove or "
    "change it, use vault_card_update, or ask the user to edit the card in the web app."
)


class MemoryUpdate(Tool, frozen=True):
    """Correct a memory, or mark those that it `supersedes`. Omitted fields stay; empty ones are
    cleared.
    """

    name = "memory_update"
    needs = Right.READ | Right.WRITE
    destructive = True
    id: MemoryId
    content: Annotated[str, Meta(description="The whole new text.")] | UnsetType = UNSET
    title: Title | UnsetType = UNSET
    type: Type | UnsetType = UNSET
    concepts: Concepts | UnsetType = UNSET
    tags: Tags | UnsetType = UNSET
    files: Files | UnsetType = UNSET
    project: Project | UnsetType = UNSET
    pinned: Pinned | UnsetType = UNSET
    expected_revision: Expected = None
    date: About | UnsetType = UNSET
    expires: Expires | UnsetType = UNSET
    supersedes: Replaced = ()
    current: Annotated[bool, Meta(description="It is no longer outdated.")] = False
    format: Format = "full"

    async def run(self, assistant: Assistant) -> Saved:
        fields = self._fields()
        before = await assistant.run(Read(self.id))
        if self.current and fields.expires is UNSET and 0 < before.expires <= assistant.now:
            fields = structs.replace(fields, expires=0)
        written = await self._write(assistant, before, fields)
        after = await assistant.run(ArchiveRead(written.asset, written.revision))
        cleared = [
            name
            for name, field in _CLEARABLE.items()
            if getattr(before, field) and not getattr(after, field)
        ]
        hints = [
            outdated_hint(after, assistant.now),
            "" if self.current else _lost(before, cleared),
        ]
        if is_structured(after) and self.content:
            is_added_to = not set(after.body.splitlines()) <= {"", *self.content.splitlines()}
            hints.append(_PUT_BACK if is_added_to else "")
        return Saved(
            True,
            Receipt(after.id, after.revision)
            if self.format == "lean"
            else echo(after, assistant.now),
            superseded=list(dict.fromkeys(self.supersedes)) or UNSET,
            cleared=cleared or UNSET,
            hint=" ".join(filter(None, hints)) or UNSET,
        )

    async def _write(self, assistant: Assistant, before: Asset, fields: Fields) -> Written:
        expected = self.expected_revision
        values, text = edited_lines(before, self.content or "")
        if self.content and values:
            card = structs.replace(fields, body=text)
            update = CardUpdate(self.id, card, {**values}, expected_revision=expected)
            written = await assistant.run(update)
            if not (self.supersedes or self.current):
                return written
            fields, expected = Fields(), written.revision
        return await assistant.run(
            Put(fields, self.id, expected, supersedes=self.supersedes, current=self.current)
        )

    def _fields(self) -> Fields:
        if self.content and not self.content.strip():
            raise ToolError("`content` is empty. To remove a memory, use memory_forget.")
        lists = [each for each in (self.concepts, self.tags) if each is not UNSET]
        fields = Fields(
            title=self.title,
            body=self.content or UNSET,
            category=self.type,
            tags=tuple(dict.fromkeys(tag for each in lists for tag in each)) if lists else UNSET,
            files=self.files,
            project=self.project and without_credentials(self.project),
            pinned=self.pinned,
            date=UNSET if self.date is UNSET else date_of(self.date),
            expires=UNSET if self.expires is UNSET else expiry_of(self.expires),
        )
        if not (fields.given() or self.supersedes or self.current):
            raise ToolError(
                "Give something to change, such as `content`. memory_forget removes a memory."
            )
        return fields


def _lost(before: Asset, cleared: list[str]) -> str:
    if not cleared:
        return ""
    values = msgspec.json.encode({name: getattr(Memory.of(before), name) for name in cleared})
    return "Empty values cleared fields. If you did not mean that, send these again: " + start_of(
        values.decode(), _HINT_BUDGET
    )


class MemoryRestore(Tool, frozen=True):
    """Bring back a forgotten memory, or an earlier revision."""

    name = "memory_restore"
    needs = Right.READ | Right.WRITE
    destructive = True
    id: MemoryId
    revision: Annotated[Id | None, Meta(description="Omit to undo a forget.")] = None
    expected_revision: Expected = None

    async def run(self, assistant: Assistant) -> Saved:
        versions = (await assistant.run(ArchiveHistory(self.id, 1000))).revisions
        if any(each.deleted and each.revision == self.revision for each in versions):
            raise ToolError("That `revision` is where it was forgotten. Give an earlier one.")
        revision, was_forgotten = self.revision, bool(versions) and versions[-1].deleted
        if revision is None and was_forgotten:
            revision = next((each.revision for each in versions[::-1] if not each.deleted), None)
        if revision is None:
            raise ToolError(
                "It is not forgotten. For an earlier version, give the `revision` to bring back: "
                "memory_history lists them. If it is outdated, update it with current: true."
            )
        written = await assistant.run(Reapply(self.id, revision, self.expected_revision))
        if was_forgotten and Right.DELETE not in assistant.caller.rights:
            return Saved(True, Receipt(written.asset, written.revision))
        asset = await assistant.run(ArchiveRead(written.asset, written.revision))
        hint = outdated_hint(asset, assistant.now)
        return Saved(True, echo(asset, assistant.now), hint=hint or UNSET)


class Forgotten(msgspec.Struct, frozen=True):
    success: bool
    id: str
    undo: str = "To bring it back, call memory_restore with this id. memory_history still shows it."
    ids: list[str] | UnsetType = UNSET
    missing: list[str] | UnsetType = UNSET


class MemoryForget(Tool, frozen=True):
    """Forget memories when the user asks. For a fact that changed, use `supersedes` instead."""

    name = "memory_forget"
    needs = Right.DELETE
    destructive = True
    id: Annotated[Id | _Several | None, Meta(description="Its id.")] = None
    expected_revision: Expected = None
    ids: Annotated[_Several, Meta(description="Or several.")] = ()

    async def run(self, assistant: Assistant) -> Forgotten:
        named = _ids_in(self.id) if isinstance(self.id, str) else self.id or ()
        wanted = list(dict.fromkeys((*named, *self.ids)))
        if not wanted:
            raise ToolError("Give the `id` to forget, or several `ids`.")
        if self.expected_revision and len(wanted) > 1:
            raise ToolError("`expected_revision` goes with one `id`.")
        forgotten, missing = [], []
        for each in wanted:
            try:
                forgotten.append((await assistant.run(Delete(each, self.expected_revision))).asset)
            except NotFound:
                missing.append(each)
        if not forgotten:
            raise ToolError(f"There is nothing with the id {', '.join(missing)}.")
        if len(wanted) == 1 and not self.ids:
            return Forgotten(True, forgotten[0])
        undo = "To bring one back, call memory_restore with its id."
        return Forgotten(not missing, forgotten[0], undo, forgotten, missing or UNSET)


def _ids_in(text: str) -> tuple[str, ...]:
    """A model may send several as JSON text."""
    try:
        return msgspec.json.decode(text, type=tuple[Id, ...])
    except msgspec.DecodeError:
        return (text,)
