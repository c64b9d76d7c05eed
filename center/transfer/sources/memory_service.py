"""The exports of mcp-memory-service: its script's, its dashboard's, and a page of its API."""

from hashlib import sha256

from center.messages import Phrase
from center.transfer.sources.reading import Item, Reading, item_of, names_of, notes_of


def is_export(export: Item) -> bool:
    if export.keys() & {"export_metadata", "export_date"}:
        return True
    memories = export.get("memories")
    first = item_of(memories[0]) if isinstance(memories, list) and memories else {}
    return {"content_hash", "memory_type"} <= first.keys() and "id" not in first


def read(document: object, reading: Reading) -> None:
    export = item_of(document)
    for where, item in reading.items(export.get("memories"), "memory"):
        text, metadata = item.get("content"), item_of(item.get("metadata"))
        written = str(text)
        plain = written.replace("\N{NO-BREAK SPACE}", " ")
        # Earlier versions hashed the text as written, and read the dashboard's export as mem0's.
        was_own = plain != written and "export_metadata" in export
        reading.add(
            where,
            key=_key("mcp-memory-service", plain),
            former_key=_key("mcp-memory-service" if was_own else "mem0", written),
            body=text,
            source="mcp-memory-service",
            tags=names_of(item.get("tags")),
            category=item.get("memory_type"),
            project=str(metadata.get("project") or ""),
            notes=notes_of(metadata, "project"),
            created_at=reading.time(where, item.get("created_at")),
            updated_at=reading.time(where, item.get("updated_at")),
        )
    held, total = len(export["memories"]), export.get("total_memories") or export.get("total")
    if isinstance(total, int) and total > held:
        reading.warn(
            "page",
            Phrase(
                "It holds {held:,} of {total:,} memories. Import each page.", held=held, total=total
            ),
        )


def _key(format: str, text: str) -> str:
    return f"{format}:{sha256(text.encode()).hexdigest()}"
