"""The persona's card, and what its operations share."""

from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, structs

from center.errors import Conflict, Invalid, TooLarge
from center.vault.revision import Revision
from center.vault.shelves import Shelf, ShelfRecord, Value
from center.vault.vault import Vault

FORM = "persona"
MAX_DEPTH = 32

Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+$", min_length=1, max_length=128)]
Position = Annotated[int, Meta(ge=0, le=2**53)]
"""A record's place in the vault's order of changes."""


async def persona_head(vault: Vault, asset: str, expected_revision: str | None = None) -> Revision:
    head = await vault.head(asset, expected_revision)
    if head.content.form != FORM:
        raise Invalid("{asset} is not a persona. Make one with `persona_card`.", asset=asset)
    return head


def as_change_of(persona: Revision, record: Revision) -> Revision:
    """Report a record's change under its persona's id, the only one callers and hooks know."""
    return Revision(structs.replace(record.stamp, asset=persona.stamp.asset), persona.content)


def check_unchanged(
    record: ShelfRecord[Value] | None, expected_revision: str | None, what: str
) -> None:
    if expected_revision not in (None, record and record.revision.stamp.id):
        raise Conflict(
            "{what} has changed since that revision. Read it again, then retry.", what=what
        )


def check_json(value: dict[str, Any], what: str, max_kib: int) -> None:
    try:
        size = len(msgspec.json.encode(value))
    except (UnicodeError, RecursionError):
        raise Invalid(
            "{what} must be UTF-8 JSON, at most {limit} levels deep.", what=what, limit=MAX_DEPTH
        ) from None
    if size > max_kib * 1024:
        raise TooLarge("{what} is at most {max_kib} KiB of JSON.", what=what, max_kib=max_kib)
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise Invalid("{what} is at most {limit} levels deep.", what=what, limit=MAX_DEPTH)


def position_of(record: ShelfRecord[Value]) -> int:
    return record.revision.stamp.sequence


async def next_after(shelf: Shelf[Value], page: Sequence[ShelfRecord[Value]]) -> int | None:
    """Where the following page starts, if there is one."""
    return position_of(page[-1]) if page and await shelf.page(position_of(page[-1]), 1) else None


async def every(shelf: Shelf[Value]) -> AsyncIterator[ShelfRecord[Value]]:
    after = 0
    while page := await shelf.page(after):
        after = position_of(page[-1])
        for record in page:
            yield record
