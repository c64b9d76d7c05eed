"""A persona's things: named sets of properties."""

from typing import Any

import msgspec

from center.access.rights import Right
from center.errors import NotFound
from center.personas.persona import (
    Name,
    Position,
    as_change_of,
    check_json,
    check_unchanged,
    next_after,
    persona_head,
)
from center.vault.content import Id
from center.vault.listing import PageSize
from center.vault.operation import Operation, Written
from center.vault.shelves import Shelf, ShelfRecord
from center.vault.vault import Vault

_SHELF = "things"


class _Stored(msgspec.Struct, frozen=True):
    name: str
    properties: dict[str, Any]


class Thing(_Stored, frozen=True):
    revision: str
    updated_at: int

    @classmethod
    def of(cls, record: ShelfRecord[_Stored]) -> "Thing":
        stamp = record.revision.stamp
        return cls(record.value.name, record.value.properties, stamp.id, stamp.created_at)


class Things(msgspec.Struct, frozen=True):
    things: list[Thing]
    next: int | None


class ListThings(Operation[Things], tag="persona_things", frozen=True):
    """List a persona's things in the order of their last change, or only the one with `name`.
    `next` is the next page's `after`.
    """

    needs = Right.READ
    asset: Id
    name: Name | None = None
    after: Position = 0
    limit: PageSize = 100

    async def run(self, vault: Vault) -> Things:
        shelf = Shelf(vault, _Stored, _SHELF, await persona_head(vault, self.asset))
        if self.name:
            record = await shelf.get(shelf.id_of(self.name))
            return Things([Thing.of(record)] if record else [], None)
        page = await shelf.page(self.after, self.limit)
        return Things([Thing.of(record) for record in page], await next_after(shelf, page))


class ThingSet(Operation[Written], tag="persona_thing_set", frozen=True):
    """Add a thing, or replace all its `properties`: a JSON object of at most 64 KiB and 32 levels.
    `expected_revision` and the reply's `revision` are the thing's own.
    """

    needs = Right.WRITE
    destructive = True
    asset: Id
    name: Name
    properties: dict[str, Any]
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        check_json(self.properties, "`properties`", 64)
        persona = await persona_head(vault, self.asset)
        shelf = Shelf(vault, _Stored, _SHELF, persona)
        record_id = shelf.id_of(self.name)
        if self.expected_revision:
            check_unchanged(await shelf.get(record_id), self.expected_revision, "That thing")
        saved = await shelf.put(_Stored(self.name, self.properties), record_id)
        return Written.of(as_change_of(persona, saved))


class ThingDelete(Operation[Written], tag="persona_thing_delete", frozen=True):
    """Remove one of a persona's things. `undo` can bring it back."""

    needs = Right.DELETE
    destructive = True
    asset: Id
    name: Name
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        persona = await persona_head(vault, self.asset)
        shelf = Shelf(vault, _Stored, _SHELF, persona)
        record = await shelf.get(shelf.id_of(self.name))
        if record is None:
            raise NotFound("This persona has no thing of that name.")
        check_unchanged(record, self.expected_revision, "That thing")
        return Written.of(as_change_of(persona, await vault.delete(record.revision)))
