"""A type is a named list of fields. Types are records, so they appear in no list or search."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, structs

from center.access.rights import Right
from center.cards.renaming import rename_fields
from center.credentials.storing import Name
from center.errors import Conflict, Invalid, NotFound
from center.vault.content import Id, Line
from center.vault.operation import Operation, Written
from center.vault.shelves import Shelf, ShelfRecord
from center.vault.type_usage import is_type_in_use
from center.vault.vault import Vault

MAX_TYPES = 200
MAX_FIELDS = 64
FieldKind = Literal["text", "number", "date", "url", "secret"]


class Field(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    kind: FieldKind = "text"
    required: bool = False


FieldList = Annotated[tuple[Field, ...], Meta(min_length=1, max_length=MAX_FIELDS)]


class CardType(msgspec.Struct, frozen=True):
    name: Name
    fields: FieldList
    description: Line = ""


class TypeShown(CardType, frozen=True, kw_only=True):
    id: str
    revision: str

    @classmethod
    def of(cls, record: ShelfRecord[CardType]) -> "TypeShown":
        stamp = record.revision.stamp
        return cls(**structs.asdict(record.value), id=stamp.asset, revision=stamp.id)


class Types(msgspec.Struct, frozen=True):
    types: list[TypeShown]


def shelf_of(vault: Vault) -> Shelf[CardType]:
    return Shelf(vault, CardType, "types")


async def find_type(
    vault: Vault, wanted: str, expected: str | None = None
) -> ShelfRecord[CardType]:
    """Find a card type by its id, or else by its name in any case."""
    shelf = shelf_of(vault)
    found = await shelf.get(wanted) or _named(await shelf.page(), wanted)
    if found is None:
        raise NotFound("There is no type with that name or id.")
    if expected not in (None, found.revision.stamp.id):
        raise Conflict("The type has changed since that revision. Read it again, then retry.")
    return found


def _named(records: list[ShelfRecord[CardType]], name: str) -> ShelfRecord[CardType] | None:
    return next((each for each in records if each.value.name.casefold() == name.casefold()), None)


async def _save(vault: Vault, card_type: CardType, type_id: str | None = None) -> Written:
    if len({field.name.casefold() for field in card_type.fields}) < len(card_type.fields):
        raise Invalid("Two fields have the same name.")
    shelf = shelf_of(vault)
    others = [each for each in await shelf.page() if each.revision.stamp.asset != type_id]
    if _named(others, card_type.name):
        raise Conflict("There is a type with that name already.")
    if not type_id and len(others) >= MAX_TYPES:
        raise Invalid("A vault has at most {limit} types.", limit=MAX_TYPES)
    return Written.of(await shelf.put(card_type, type_id))


async def _changeable(vault: Vault, wanted: str, expected: str | None) -> ShelfRecord[CardType]:
    found = await find_type(vault, wanted, expected)
    # Or an assistant could turn a secret field into text, and read what is saved in it next.
    if any(field.kind == "secret" for field in found.value.fields):
        vault.require(Right.SECRETS, "Changing a type that has a secret field")
    return found


class TypeList(Operation[Types], tag="type_list", frozen=True):
    """List the card types with their fields, by name."""

    needs = Right.READ

    async def run(self, vault: Vault) -> Types:
        shown = map(TypeShown.of, await shelf_of(vault).page())
        return Types(sorted(shown, key=lambda each: each.name.casefold()))


class TypeShow(Operation[TypeShown], tag="type_show", frozen=True):
    """Show a card type, given its name or id."""

    needs = Right.READ
    type: Id

    async def run(self, vault: Vault) -> TypeShown:
        return TypeShown.of(await find_type(vault, self.type))


class TypeCreate(Operation[Written], tag="type_create", frozen=True):
    """Create a card type: a named list of text, number, date, url and secret fields."""

    needs = Right.WRITE
    spans_projects = True
    name: Name
    fields: FieldList
    description: Line = ""

    async def run(self, vault: Vault) -> Written:
        return await _save(vault, CardType(self.name, self.fields, self.description))


class TypeUpdate(Operation[Written], tag="type_update", frozen=True):
    """Rename a type or replace its fields. Cards keep their values, and while a card uses the
    type, a field's kind cannot change. `renamed` maps old names to names in `fields`, and moves
    the cards' values to them. That needs read, and access to secrets.
    """

    needs = Right.WRITE
    spans_projects = True
    destructive = True
    type: Id
    name: Name | None = None
    fields: FieldList | None = None
    description: Line | None = None
    expected_revision: Id | None = None
    renamed: Annotated[dict[Name, Name], Meta(max_length=MAX_FIELDS)] | None = None

    async def run(self, vault: Vault) -> Written:
        record = await _changeable(vault, self.type, self.expected_revision)
        old = record.value
        description = old.description if self.description is None else self.description
        new = CardType(self.name or old.name, self.fields or old.fields, description)
        renamed = self.renamed or {}
        _check_renamed(renamed, old, new)
        kinds = {field.name: field.kind for field in old.fields if field.name not in renamed}
        kinds |= {renamed[field.name]: field.kind for field in old.fields if field.name in renamed}
        changes_kind = any(kinds.get(field.name, field.kind) != field.kind for field in new.fields)
        if changes_kind and await is_type_in_use(vault, record.revision.stamp.asset):
            raise Conflict("A field's kind cannot change while cards use the type. Add a field.")
        written = await _save(vault, new, record.revision.stamp.asset)
        if renamed:
            await rename_fields(vault, written.asset, renamed)
        return written


def _check_renamed(renamed: dict[str, str], old: CardType, new: CardType) -> None:
    before, after = ({field.name for field in each.fields} for each in (old, new))
    targets = set(renamed.values())
    if not (renamed.keys() <= before and targets <= after and len(targets) == len(renamed)):
        raise Invalid("`renamed` maps fields that the type has, each to another one of `fields`.")


class TypeDelete(Operation[Written], tag="type_delete", frozen=True):
    """Delete a card type that no card uses."""

    needs = Right.DELETE
    spans_projects = True
    destructive = True
    type: Id
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        record = await _changeable(vault, self.type, self.expected_revision)
        if await is_type_in_use(vault, record.revision.stamp.asset):
            raise Conflict("Cards still use this type. Delete them first.")
        return Written.of(await vault.delete(record.revision))
