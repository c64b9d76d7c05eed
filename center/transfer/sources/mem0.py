"""mem0's `get_all`, and OpenMemory's list and export."""

from hashlib import sha256

from center.messages import Phrase
from center.transfer.sources.reading import Reading, item_of, names_of, notes_of

_UNIQUE_ID_LENGTH = 16
_DEFAULT_TOP_K = 20
_DAY = 24 * 3600


def read(document: object, reading: Reading) -> None:
    wrapper = item_of(document)
    found = next((wrapper[k] for k in ("results", "memories", "items") if k in wrapper), None)
    if found is None:
        found = [document] if wrapper.keys() & {"memory", "content"} else document
    categories = (
        {
            str(each.get("id")): each.get("name")
            for _, each in reading.items(wrapper.get("categories") or [], "category")
        }
        if "user" in wrapper
        else {}
    )
    for where, item in reading.items(found, "memory"):
        if (state := str(item.get("state")).lower()) == "deleted":
            reading.skip(where, Phrase("It was deleted in its source."))
            continue
        text = item.get("memory") or item.get("content")
        metadata = item_of(item.get("metadata") or item.get("metadata_"))
        identity = str(item.get("id") or sha256(str(text).encode()).hexdigest())
        if len(identity) < _UNIQUE_ID_LENGTH:
            identity = f"{reading.name}/{identity}"
        owners = {name: item.get(name) for name in ("user_id", "agent_id", "run_id", "app_name")}
        listed = [categories.get(each) for each in names_of(item.get("category_ids"))]
        tags = (listed, item.get("categories"), item.get("tags"), metadata.get("tags"))
        last_day = reading.time(where, item.get("expiration_date"))
        reading.add(
            where,
            key=f"mem0:{identity}",
            body=text,
            source="mem0",
            private=state in ("paused", "archived"),  # OpenMemory hides these from assistants.
            tags=names_of([tag for each in tags for tag in names_of(each)]),
            notes=notes_of(metadata | {k: v for k, v in owners.items() if v}, "tags"),
            created_at=reading.time(where, item.get("created_at") or item.get("createdat")),
            updated_at=reading.time(where, item.get("updated_at") or item.get("updatedat")),
            expires=last_day and last_day + _DAY - 1,
        )
    count = len(found) if isinstance(found, list) else 0
    total = wrapper.get("count") or wrapper.get("total")
    if isinstance(total, int) and total > count:
        reading.warn(
            "page",
            Phrase(
                "It holds {held:,} of {total:,} memories. Import each page.",
                held=count,
                total=total,
            ),
        )
    # OpenMemory's export, which has a user, is always whole.
    if total is None and "user" not in wrapper and count == _DEFAULT_TOP_K:
        reading.warn(
            "page",
            Phrase(
                "It holds exactly 20 memories, which is where mem0's get_all stops by default. "
                "If there are more, export again with top_k=100000."
            ),
        )
    if isinstance(relations := wrapper.get("relations"), list) and relations:
        reading.skip(f"relations ({len(relations)})", Phrase("Only memories are imported."))
