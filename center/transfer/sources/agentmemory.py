"""The reply of AgentMemory's `GET /agentmemory/export`."""

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.sources.reading import Item, Reading, item_of, names_of

_READ = ("memories", "observations", "summaries")


def read(document: object, reading: Reading) -> None:
    export = item_of(document)
    if export.get("success") is False:
        cause = (
            Phrase("it was too large")
            if export.get("oversized")
            else Phrase("the server refused it")
        )
        raise Invalid(
            "This is a failed AgentMemory export ({cause}), and holds no memories. Export again.",
            cause=cause,
        )
    for where, memory in reading.items(export.get("memories"), "memory"):
        if memory.get("islatest") is False:
            reading.skip(where, Phrase("A later version replaces it."))
        else:
            _add(reading, where, memory, memory.get("id"), memory.get("content"))
    observations = export.get("observations") or []
    if isinstance(observations, dict):
        sessions = (each for each in observations.values() if isinstance(each, list))
        observations = [observation for session in sessions for observation in session]
    for where, seen in reading.items(observations, "observation"):
        _add(reading, where, seen, seen.get("id"), _story(seen, "facts"))
    for where, summary in reading.items(export.get("summaries") or [], "summary"):
        session = summary.get("sessionid")
        _add(reading, where, summary, session, _story(summary, "keydecisions"))
    for name, values in export.items():
        if name not in _READ and isinstance(values, list) and values:
            reading.skip(
                f"{name} ({len(values)})", Phrase("Only memories, observations and summaries.")
            )


def _story(item: Item, points: str) -> str:
    lines = (f"- {point}" for point in names_of(item.get(points)))
    return "\n".join((str(item.get("narrative") or ""), *lines)).strip()


def _add(reading: Reading, where: str, item: Item, identity: object, body: object) -> None:
    reading.add(
        where,
        key=identity and f"agentmemory:{identity}",
        title=str(item.get("title") or "")[:1024],
        body=body,
        source="agentmemory",
        category=item.get("type"),
        project=item.get("project"),
        tags=names_of(item.get("concepts")),
        files=names_of(item.get("files") or item.get("filesmodified")),
        link_keys=[f"agentmemory:{other}" for other in names_of(item.get("relatedids"))],
        created_at=reading.time(where, item.get("createdat") or item.get("timestamp")),
        updated_at=reading.time(where, item.get("updatedat")),
    )
