"""The reply of AgentMemory's `GET /agentmemory/export`."""

from collections.abc import Iterator

from center.errors import Invalid
from center.messages import Phrase
from center.transfer.sources.reading import Item, Reading, item_of, names_of

_LEARNED = {
    "lessons": "lesson",
    "semanticmemories": "fact",
    "proceduralmemories": "procedure",
    "insights": "insight",
}
"""The lists of what AgentMemory has learned, each with the type that its items get."""
_READ = ("memories", "sessions", "observations", "summaries", *_LEARNED)


def read(document: object, reading: Reading) -> None:
    export = item_of(document)
    _check_whole(export, reading)
    for where, memory in reading.items(export.get("memories"), "memory"):
        if memory.get("islatest") is False:
            reading.skip(where, Phrase("A later version replaces it."))
        else:
            _add(reading, where, memory, memory.get("content"))
    for where, seen in reading.items(list(_observations(export, reading)), "observation"):
        _add(reading, where, seen, _listed(seen.get("narrative"), seen.get("facts")))
    for where, summary in reading.items(export.get("summaries") or [], "summary"):
        story = _listed(summary.get("narrative"), summary.get("keydecisions"))
        _add(reading, where, summary | {"id": summary.get("sessionid")}, story)
    for name, type in _LEARNED.items():
        for where, item in reading.items(export.get(name) or [], type):
            _add_learned(reading, where, item, type)
    for name, values in export.items():
        if name not in _READ and isinstance(values, list) and values:
            reading.skip(f"{name} ({len(values)})", Phrase("Only memories are imported."))


def _check_whole(export: Item, reading: Reading) -> None:
    if export.get("oversized"):
        raise Invalid(
            "This is a failed AgentMemory export: it was too large, and holds no memories. "
            "Run `memories import --from-agentmemory URL`, which fetches it in pages."
        )
    if is_failure(export):
        raise Invalid(
            "This is a failed AgentMemory export: the server refused it, and it holds no "
            "memories. Check the address and the secret, and export again."
        )
    paging = item_of(export.get("pagination"))
    if paging.get("hasmore") or paging.get("offset"):
        reading.warn(
            "page",
            Phrase(
                "It is one page of an export, and lacks the observations of other sessions. "
                "Import each page, or run `memories import --from-agentmemory URL`."
            ),
        )


def is_failure(export: Item) -> bool:
    return export.get("success") is False or export == {"error": "unauthorized"}


def _observations(export: Item, reading: Reading) -> Iterator[object]:
    """List the observations, each with its project, which only its session records."""
    sessions = reading.items(export.get("sessions") or [], "session")
    projects = {str(session.get("id")): session.get("project") for _, session in sessions}
    found = export.get("observations") or {}
    if not isinstance(found, dict):
        found = {"": [seen for _, seen in reading.items(found, "observation")]}
    for session, observations in found.items():
        for each in observations if isinstance(observations, list) else ():
            seen = item_of(each)
            project = seen.get("project") or projects.get(str(seen.get("sessionid") or session))
            yield seen | {"project": project} if seen else each


def _listed(opening: object, points: object) -> str:
    return "\n".join((str(opening or ""), *(f"- {point}" for point in names_of(points)))).strip()


def _add_learned(reading: Reading, where: str, item: Item, type: str) -> None:
    if item.get("deleted"):
        return reading.skip(where, Phrase("It was deleted in its source."))
    steps = item.get("steps")
    parts = (
        *(item.get(name) for name in ("content", "fact", "context", "triggercondition")),
        "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1))
        if isinstance(steps, list)
        else steps,
        item.get("expectedoutcome"),
    )
    as_memory = item | {
        "type": type,
        "title": item.get("title") or item.get("name"),
        "concepts": [*names_of(item.get("tags")), *names_of(item.get("concepts"))],
    }
    return _add(reading, where, as_memory, "\n\n".join(str(part) for part in parts if part))


def _add(reading: Reading, where: str, item: Item, body: object) -> None:
    reading.add(
        where,
        key=item.get("id") and f"agentmemory:{item['id']}",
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
        expires=reading.time(where, item.get("forgetafter")),
    )
