"""A memory as a model reads it, and how a list of them is kept within a budget."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.search.index_view import HELD
from center.vault.assets import Asset
from center.vault.content import Id
from center.vault.listing import Summary
from mcp_tools.backend import ToolError

DEFAULT_BUDGET = 8000
_SHORTEST_USEFUL = 60
_ENVELOPE = 12

Budget = Annotated[int, Meta(ge=1, le=100_000, description="Reply size.")]
MemoryId = Annotated[Id, Meta(description="Its id.")]
Format = Annotated[Literal["full", "lean"], Meta(description="Use lean.")]


class Memory(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    revision: str
    title: str
    content: str | UnsetType = UNSET
    snippet: str | UnsetType = UNSET
    type: str
    tags: tuple[str, ...]
    files: tuple[str, ...]
    project: str
    pinned: bool | UnsetType = UNSET
    saved_at: str
    saved_by: str
    date: str | UnsetType = UNSET
    expires: str | UnsetType = UNSET
    outdated: bool | UnsetType = UNSET
    superseded_by: str | UnsetType = UNSET
    superseded_at: str | UnsetType = UNSET
    possibly_outdated_by: str | UnsetType = UNSET
    forgotten: bool | UnsetType = UNSET
    score: float | UnsetType = UNSET
    truncated: bool | UnsetType = UNSET

    @classmethod
    def of(cls, asset: Asset | Summary, now: int = 0) -> "Memory":
        """`saved_at` and `saved_by` are of its text, whoever tagged or pinned it since."""
        writer = asset.written_by or asset.author
        return cls(
            id=asset.id,
            revision=asset.revision,
            title=asset.heading if isinstance(asset, Asset) else asset.title,
            content=asset.body or "",
            type=asset.category or "fact",
            tags=asset.tags,
            files=asset.files,
            project=asset.project,
            pinned=asset.pinned or UNSET,
            saved_at=iso_time(asset.written_at or asset.updated_at),
            saved_by=writer.client or writer.subject,
            date=asset.date or UNSET,
            expires=iso_time(asset.expires) if asset.expires else UNSET,
            outdated=bool(asset.superseded_by) or 0 < asset.expires <= now or UNSET,
            superseded_by=asset.superseded_by or UNSET,
            superseded_at=iso_time(asset.superseded_at) if asset.superseded_by else UNSET,
        )


Show = Callable[[Memory], Memory | str]
"""How a reply gives a memory: as it is, or as a line."""


def in_full(memory: Memory) -> Memory:
    return memory


def iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def unix_time(name: str, given: str | int | None, *, end_of_day: bool = False) -> int | None:
    if given is None or given in ("", 0):
        return None
    text = str(given).strip()
    try:
        if text.isdigit() and (isinstance(given, int) or len(text) > len("20260131")):
            moment = datetime.fromtimestamp(int(text), UTC)
        elif end_of_day and len(text) <= len("2026-01-31"):
            moment = datetime.combine(date.fromisoformat(text), time.max)
        else:
            moment = datetime.fromisoformat(text)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError, OSError):
        raise ToolError(f"`{name}` must be a date like 2026-01-31, or an ISO 8601 time.") from None


def tokens(value: object) -> int:
    """An estimate: a quarter for an ASCII character, and up to one for any other."""
    encoded = msgspec.json.encode(value)
    characters = len(encoded.decode())
    return math.ceil(characters / 4 + (len(encoded) - characters) * 3 / 8)


def longest_text(budget: int) -> int:
    """Say how many characters of a text are worth reading: more would not fit in the reply."""
    return max(4 * budget, HELD)


def within_budget(
    memories: Sequence[Memory], budget: int, show: Show = in_full
) -> tuple[list[Memory], bool]:
    """Shorten the longest texts first, and only then drop what does not fit. True if cut."""
    budget -= _ENVELOPE
    if tokens([*map(show, memories)]) <= budget or not memories:
        return list(memories), False
    kept: list[Memory] = []
    sizes: list[int] = []
    for memory in memories:
        frame = tokens(show(structs.replace(memory, content="", truncated=True)))
        size = tokens(memory.content or "")
        least = frame + min(size, _SHORTEST_USEFUL)
        if least + sum(min(other, _SHORTEST_USEFUL) for other in sizes) > budget:
            continue  # One with endless tags must not push out all that follow it.
        budget -= frame
        kept.append(memory)
        sizes.append(size)
    share = _fair_share(sizes, budget)
    return [_shortened(*pair, share) for pair in zip(kept, sizes, strict=True)], True


def _fair_share(sizes: Sequence[int], budget: int) -> int:
    for index, size in enumerate(sorted(sizes)):
        if size > (share := budget // (len(sizes) - index)):
            return share
        budget -= size
    return max(sizes, default=0)


def _shortened(memory: Memory, size: int, share: int) -> Memory:
    if size <= share:
        return memory
    text = start_of(memory.content or "", share)
    return structs.replace(memory, content=text + "…", truncated=True)


def start_of(text: str, budget: int) -> str:
    text = text[: budget * 4]
    while text and (size := tokens(text)) > budget:
        text = text[: len(text) * budget // (size + 1)]
    return text
