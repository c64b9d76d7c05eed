"""The export of mcp-memory-service."""

from hashlib import sha256

from center.transfer.sources.reading import Reading, item_of, names_of, notes_of


def read(document: object, reading: Reading) -> None:
    for where, item in reading.items(item_of(document).get("memories"), "memory"):
        text, metadata = item.get("content"), item_of(item.get("metadata"))
        reading.add(
            where,
            key=f"mcp-memory-service:{sha256(str(text).encode()).hexdigest()}",
            body=text,
            source="mcp-memory-service",
            tags=names_of(item.get("tags")),
            category=item.get("memory_type"),
            project=str(metadata.get("project") or ""),
            notes=notes_of(metadata, "project"),
            created_at=reading.time(where, item.get("created_at")),
            updated_at=reading.time(where, item.get("updated_at")),
        )
