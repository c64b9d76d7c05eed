import re
from datetime import date
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from center.access.rights import Right
from center.memory.remembering import Remember, Remembered
from center.projects.names import without_credentials
from center.vault.assets import Asset
from center.vault.content import Fields, Line, Lines, Supersedes
from center.vault.dates import days_of
from mcp_tools.backend import ToolError
from mcp_tools.vault.lean import shown_as
from mcp_tools.vault.memory import Format, Memory, unix_time, within_budget
from mcp_tools.vault.tool import Assistant, Tool

_ECHO_BUDGET = 2000
_MONTH_OR_YEAR = re.compile(r"[0-9]{4}(-[0-9]{2})?")
_TIME_OF_DAY = re.compile(r"[T ][0-9]{2}:[0-9]{2}.*")

Title = Annotated[Line, Meta(description="For long text.")]
Type = Annotated[Line, Meta(description="fact, preference, decision, workflow…")]
Tags = Annotated[Lines, Meta(description="Labels.")]
Concepts = Annotated[Lines, Meta(description="As tags.")]
Files = Annotated[Lines, Meta(description="Paths.")]
Project = Annotated[Line, Meta(description="Name, path or git URL.")]
Pinned = Annotated[bool, Meta(description="Every chat needs it.")]
About = Annotated[Line | int, Meta(description="When it happens: YYYY[-MM[-DD]].")]
Expires = Annotated[Line | int, Meta(description="Last day it holds.")]
Replaced = Annotated[Supersedes, Meta(description="Ids it makes untrue.")]


class Receipt(msgspec.Struct, frozen=True):
    """All that a caller who cannot read gets back."""

    id: str
    revision: str


class Saved(msgspec.Struct, frozen=True):
    success: bool
    memory: Memory | Receipt
    duplicate: bool | UnsetType = UNSET
    similar: list[Memory | str] | UnsetType = UNSET
    superseded: list[str] | UnsetType = UNSET
    cleared: list[str] | UnsetType = UNSET
    hint: str | UnsetType = UNSET


def echo(asset: Asset, now: int = 0) -> Memory | Receipt:
    fitted, _ = within_budget([Memory.of(asset, now)], _ECHO_BUDGET)
    return fitted[0] if fitted else Receipt(asset.id, asset.revision)


def date_of(given: str | int) -> str:
    """Read the date that a memory is about, without any time of day."""
    return _TIME_OF_DAY.sub("", str(given or "").strip())


def expiry_of(given: str | int) -> int:
    """Read `expires` as a Unix time, or 0 for never."""
    if _MONTH_OR_YEAR.fullmatch(str(given)):
        given = date.fromordinal(days_of(str(given), "expires")[1]).isoformat()
    expires = unix_time("expires", given, end_of_day=True)
    if expires is not None and expires <= 0:
        raise ToolError("`expires` must be after 1970.")
    return expires or 0


def outdated_hint(asset: Asset, now: int) -> str:
    if not asset.is_outdated(now):
        return ""
    return (
        "This memory is outdated, so recall leaves it out. "
        "If it holds, call memory_update with current: true."
    )


class MemorySave(Tool, frozen=True):
    """Save one lasting fact, preference or decision. If it replaces a memory, pass `supersedes`.
    Memories that it may replace come back as `similar`.
    """

    name = "memory_save"
    needs = Right.WRITE
    content: Annotated[str, Meta(description="Clear out of context, with absolute dates.")]
    title: Title = ""
    type: Type = ""
    concepts: Concepts = ()
    files: Files = ()
    project: Project = ""
    pinned: Pinned = False
    tags: Tags = ()
    date: About = ""
    expires: Expires = ""
    supersedes: Replaced = ()
    format: Format = "full"

    async def run(self, assistant: Assistant) -> Saved:
        if not self.content.strip():
            raise ToolError("`content` is empty. Give the fact to remember.")
        fields = Fields(
            title=self.title,
            body=self.content,
            category=self.type,
            tags=tuple(dict.fromkeys((*self.concepts, *self.tags))),
            files=self.files,
            project=without_credentials(self.project),
            pinned=self.pinned,
            date=date_of(self.date),
            expires=expiry_of(self.expires),
        )
        saved = await assistant.run(Remember(fields, self.supersedes))
        receipt = Receipt(saved.memory.id, saved.memory.revision)
        if Right.READ not in assistant.caller.rights:
            return Saved(True, receipt)
        show = shown_as(self.format)
        similar, _ = within_budget([Memory.of(a) for a in saved.similar], _ECHO_BUDGET, show)
        hint = outdated_hint(saved.memory, assistant.now) or _similar_hint(saved)
        return Saved(
            True,
            receipt if self.format == "lean" else echo(saved.memory, assistant.now),
            duplicate=saved.duplicate or UNSET,
            similar=[*map(show, similar)] or UNSET,
            superseded=[old for old in dict.fromkeys(self.supersedes) if old != receipt.id]
            or UNSET,
            hint=f"{_project_hint(saved)} {hint}".strip() or UNSET,
        )


def _project_hint(saved: Remembered) -> str:
    if not saved.close_projects:
        return ""
    new, close = (
        msgspec.json.encode(each).decode() for each in (saved.memory.project, saved.close_projects)
    )
    return (
        f"This starts the project {new}, which is close to {close}. If you meant one of those, "
        f'call memory_update with id: "{saved.memory.id}" and that project.'
    )


def _similar_hint(saved: Remembered) -> str:
    if not saved.similar:
        return ""
    return (
        "If this makes any of `similar` untrue, or repeats it, call memory_update with "
        f'id: "{saved.memory.id}" and supersedes: [those ids]. If both hold, do nothing.'
    )
