"""A memory as one line: its id, the day it was written, what must be known of it, and its text."""

from mcp_tools.vault.memory import Memory, Show, in_full


def shown_as(format: str) -> Show:
    return line if format == "lean" else in_full


def line(memory: Memory) -> str:
    text = memory.content or memory.snippet or ""
    if not text.lstrip().startswith(memory.title.removesuffix("…")):
        text = f"{memory.title}: {text}" if text else memory.title
    marks = "; ".join(_marks(memory, text))
    parts = (memory.id, _day(memory.saved_at), marks and f"[{marks}]", text)
    return " ".join(part for part in parts if part)


def _marks(memory: Memory, text: str) -> list[str]:
    replaced = f"OUTDATED, replaced {_day(memory.superseded_at or '')} by {memory.superseded_by}"
    ending = "OUTDATED, expired" if memory.outdated and not memory.superseded_by else "expires"
    marks = (
        memory.forgotten and "forgotten",
        memory.superseded_by and replaced,
        memory.possibly_outdated_by and f"possibly outdated by {memory.possibly_outdated_by}",
        memory.date and f"about {memory.date}",
        memory.expires and f"{ending} {_day(memory.expires)}",
        memory.pinned and "pinned",
        memory.project not in text and memory.project,
        memory.truncated and "cut",
    )
    return [mark for mark in marks if mark]


def _day(time: str) -> str:
    return time.partition("T")[0]
