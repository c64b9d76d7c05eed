"""What Claude remembers, as its data export has it: a summary, one for each project, and files."""

import re
from collections.abc import Callable
from unicodedata import normalize

from center.messages import Phrase
from center.transfer.sources import markdown
from center.transfer.sources.reading import Item, Reading, item_of
from center.transfer.sources.tree import File

PARTS = frozenset({"conversations_memory", "project_memories", "memory_files"})
_HEADING = re.compile(r"#{1,6}\s+(.+)|\*\*([^*]+)\*\*:?")


def read(
    document: object, reading: Reading, project_name: Callable[[str], str] = lambda _: ""
) -> None:
    accounts = document if isinstance(document, list) else [document]
    for _, account in reading.items(accounts, "account"):
        owner = f"claude:{account.get('account_uuid') or ''}"
        _add_summary(reading, "conversations_memory", account.get("conversations_memory"), owner)
        projects = account.get("project_memories") or {}
        if not isinstance(projects, dict):
            reading.skip("project_memories", Phrase("It is not an object."))
            projects = {}
        for id, summary in projects.items():
            where, name = f"project {id}", project_name(id)
            if summary and not name:
                reading.warn(
                    where,
                    Phrase(
                        "Its id stands in for its name, which is in the export's projects. "
                        "Import the whole export to get it."
                    ),
                )
            _add_summary(reading, where, summary, f"{owner}:{id}", name or id)
        _add_files(reading, account, owner)
        for name in account.keys() - PARTS - {"account_uuid"}:
            if account[name] and isinstance(account[name], list | dict):
                reading.skip(name, Phrase("Only memories are imported."))
    if not reading.records and not reading.skipped:
        reading.skip("memories", Phrase("It has no text."))


def _add_summary(
    reading: Reading, where: str, summary: object, owner: str, project: str = ""
) -> None:
    """Add a memory for each section.

    Claude rewords its summaries daily, so a section is known by its heading and not its text.
    """
    if not isinstance(summary, str | None):
        return reading.skip(where, Phrase("It has no text."))
    for heading, (title, lines) in _sections(summary or "").items():
        if body := "\n".join(lines).strip():
            reading.add(
                f"{where}: {title}" if title else where,
                key=f"{owner}#{heading}",
                title=title,
                body=body,
                source="claude",
                project=project,
            )
        elif title:
            reading.skip(f"{where}: {title}", Phrase("It has no text."))
    return None


def _sections(summary: str) -> dict[str, tuple[str, list[str]]]:
    """Split a text into titles and their lines, by the title in its plainest spelling."""
    lines: list[str] = []
    sections = {"": ("", lines)}
    for line in summary.splitlines():
        if len(line) < 200 and (found := _HEADING.fullmatch(line.strip())):
            title = " ".join((found[1] or found[2]).strip("*:# ").split())
            _, lines = sections.setdefault(normalize("NFC", title).casefold(), (title, []))
        else:
            lines.append(line)
    return sections


def _add_files(reading: Reading, account: Item, owner: str) -> None:
    files = {}
    for where, file in reading.items(account.get("memory_files") or [], "memory file"):
        path, text = str(file.get("path") or where).lstrip("/"), file.get("content")
        path += "" if path.lower().endswith(markdown.SUFFIXES) else ".md"
        if not isinstance(text, str):
            reading.skip(where, Phrase("It has no text."))
        elif path in files:
            reading.skip(where, Phrase("An earlier entry has the same name."))
        else:
            files[path] = File(text.encode(), reading.time(where, file.get("updated_at")))
    # Named for the account, so that the ids do not depend on what the download is called.
    markdown.read(files, Reading(owner, "", reading.records, reading.skipped, reading.warnings))


def is_memory(document: object) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return bool(item_of(first).keys() & PARTS)
