"""What travels besides assets: card types, project aliases, and a persona's own records."""

from typing import Any

import msgspec
from msgspec import structs

from center import wire
from center.cards.card_types import MAX_TYPES, CardType, shelf_of
from center.errors import Conflict, Invalid
from center.messages import message_key
from center.personas.persona import FORM, Name, check_json, persona_head
from center.personas.world import Snapshot
from center.projects.aliases import import_aliases
from center.transfer.record import Outcome, Part, Record
from center.vault.revision import Revision
from center.vault.revision_reader import RevisionReader
from center.vault.shelves import Shelf
from center.vault.vault import Vault

DELETED = message_key(
    "It was deleted from this vault, and stays deleted. If it is in the trash, restore it there."
)
NEWER = message_key("The vault has a newer version.")
TAKEN = message_key("Its id belongs to something else.")


class _Thing(msgspec.Struct, frozen=True):
    name: Name
    properties: dict[str, Any]


class _Archived(msgspec.Struct, frozen=True):
    card: str


async def part_of(vault: Vault, record: Revision, holder: Revision | None) -> Part | None:
    """Say which part a shelf's record is. Shelf names are stored hashed, so its id tells."""
    asset = record.stamp.asset
    if holder is None:
        return "type" if await shelf_of(vault).get(asset) else None
    if asset == Shelf(vault, Snapshot, "world", holder).id_of("current"):
        return "world"
    name = str(record.content.data.get("name"))
    return "thing" if asset == Shelf(vault, _Thing, "things", holder).id_of(name) else None


async def import_part(vault: Vault, record: Record, *, dry_run: bool) -> Outcome:
    if record.part == "type":
        return await _import_type(vault, record, dry_run)
    if record.part == "aliases":
        is_new = await import_aliases(vault, record.data, dry_run=dry_run)
        return Outcome("added" if is_new else "unchanged")
    if dry_run and not await RevisionReader(vault).head(record.holder):
        return Outcome("added")  # Its persona has not been written either.
    persona = await persona_head(vault, record.holder)
    shelf: Shelf[Any]
    value: Snapshot | _Thing
    if record.part == "world":
        value, shelf = wire.convert(record.data, Snapshot), Shelf(vault, Snapshot, "world", persona)
        check_json(value.world, "A world", 512)
        place = shelf.id_of("current")
    else:
        value, shelf = wire.convert(record.data, _Thing), Shelf(vault, _Thing, "things", persona)
        check_json(value.properties, "A thing", 64)
        place = shelf.id_of(value.name)
    found = await shelf.get(place)
    if found and found.value == value:
        return Outcome("unchanged", record.holder)
    if found and found.revision.content.updated_at >= (record.updated_at or 0):
        raise Conflict(NEWER)
    if not found and await RevisionReader(vault).head(place):
        raise Conflict(DELETED)
    if not dry_run:
        await shelf.put(value, place)
    return Outcome("revised" if found else "added", record.holder)


async def _import_type(vault: Vault, record: Record, dry_run: bool) -> Outcome:
    """Add a card type, but never change one: that could turn a secret field into text."""
    new, shelf = wire.convert(record.data, CardType), shelf_of(vault)
    if not record.id:
        raise Invalid("A type needs an `id`.")
    if found := await shelf.get(record.id):
        if found.value.fields != new.fields:
            raise Conflict("The vault's own version of this type is kept.")
        return Outcome("unchanged", record.id)
    if head := await RevisionReader(vault).head(record.id):
        raise Conflict(DELETED if head.stamp.deleted else TAKEN)
    others = await shelf.page()
    if len(others) >= MAX_TYPES:
        raise Invalid("A vault has at most {limit} types.", limit=MAX_TYPES)
    if new.name.casefold() in {other.value.name.casefold() for other in others}:
        new = structs.replace(new, name=f"{new.name[:100]} ({record.id[:8]})")
    if not dry_run:
        await shelf.put(new, record.id)
    return Outcome("added", record.id)


async def list_archive(vault: Vault, card: Revision) -> None:
    for persona in await vault.heads([card.content.holder]):
        if persona.content.form == FORM:
            await Shelf(vault, _Archived, "archives", persona).put(_Archived(card.stamp.asset))
