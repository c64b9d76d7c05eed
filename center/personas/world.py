"""A persona's world: one JSON snapshot."""

from typing import Any

import msgspec

from center.access.caller import Author
from center.access.rights import Right
from center.personas.persona import as_change_of, check_json, check_unchanged, persona_head
from center.vault.content import Id
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.shelves import Shelf, ShelfRecord
from center.vault.vault import Vault


class Snapshot(msgspec.Struct, frozen=True):
    world: dict[str, Any]


class World(Snapshot, frozen=True):
    """A persona's world. Until it is first set it is empty, and has no revision."""

    revision: str | None = None
    updated_at: int | None = None
    author: Author | None = None


async def current_world(vault: Vault, persona: Revision) -> ShelfRecord[Snapshot] | None:
    shelf = Shelf(vault, Snapshot, "world", persona)
    return await shelf.get(shelf.id_of("current"))


class WorldGet(Operation[World], tag="persona_world_get", frozen=True):
    """Read a persona's world, with the revision to expect when setting it."""

    needs = Right.READ
    asset: Id

    async def run(self, vault: Vault) -> World:
        record = await current_world(vault, await persona_head(vault, self.asset))
        if record is None:
            return World({})
        stamp = record.revision.stamp
        return World(record.value.world, stamp.id, stamp.created_at, stamp.author)


class WorldSet(Operation[Written], tag="persona_world_set", frozen=True):
    """Replace a persona's world with a JSON object of at most 512 KiB and 32 levels.
    `expected_revision` and the reply's `revision` are the world's own.
    """

    needs = Right.WRITE
    destructive = True
    asset: Id
    world: dict[str, Any]
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        check_json(self.world, "A world", 512)
        persona = await persona_head(vault, self.asset)
        if self.expected_revision:
            current = await current_world(vault, persona)
            check_unchanged(current, self.expected_revision, "The world")
        shelf = Shelf(vault, Snapshot, "world", persona)
        saved = await shelf.put(Snapshot(self.world), shelf.id_of("current"))
        change = as_change_of(persona, saved)
        vault.announce("world_changed", change)
        return Written.of(change)
