"""Cards whose values are checked against a type."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.rights import Right
from center.cards.card_types import MAX_FIELDS, Field, FieldKind, find_type, shelf_of
from center.cards.structure import Saving, card_of
from center.credentials.storing import Hosts, Name, check_url, secrets_of, with_secrets
from center.errors import Invalid
from center.vault.content import Content, Id
from center.vault.creation_keys import already_created, id_for
from center.vault.generated_text import TYPED, Value, structure_of, with_data
from center.vault.operation import Operation, Written
from center.vault.vault import Vault

FORM = TYPED
MASK = "********"
_MAX_NUMBER = 2**53

Given = Annotated[str, Meta(max_length=65536)] | int | float | None


def _checked(field: Field, value: Value) -> Value:
    """Validate a field's value. No error quotes it: it may be a secret in the wrong field."""
    if field.kind == "number":
        try:
            number: int | float = msgspec.convert(value, int | float, strict=False)
            if abs(number) <= _MAX_NUMBER:
                return number
        except msgspec.ValidationError:
            pass
        raise Invalid("`{field}` is a number between -2^53 and 2^53.", field=field.name)
    if not isinstance(value, str):
        raise Invalid("`{field}` is a string.", field=field.name)
    if field.kind == "url":
        check_url(value, field.name)
    if field.kind == "date":
        try:
            msgspec.convert(value, date)
        except msgspec.ValidationError:
            raise Invalid("`{field}` is a date, as YYYY-MM-DD.", field=field.name) from None
    return value


def _fields_of(card: Content, type_fields: Sequence[Field]) -> dict[str, Field]:
    """The type's fields, then those that it has lost: a value outlives its field's removal."""
    fields, secrets = {field.name: field for field in type_fields}, secrets_of(card)
    for name in (*structure_of(card).values, *secrets):
        fields.setdefault(name, Field(name, "secret" if name in secrets else "text"))
    return fields


async def filled(
    vault: Vault,
    card: Content,
    type_fields: Sequence[Field],
    given: Mapping[str, Value | None],
    *,
    delete_cleared: bool = False,
) -> Content:
    """Set or clear these fields of a card. Each secret is stored as a credential."""
    fields, held = _fields_of(card, type_fields), secrets_of(card)
    values, secrets = dict(structure_of(card).values), dict[str, str | None]()
    for name, value in given.items():
        field = fields.get(name)
        if value is None or value == "":
            if field and field.required:
                if not vault.may(Right.READ):  # Such a caller learns no field's name.
                    raise Invalid("The type needs a value for a required field.")
                raise Invalid("The type needs a value for `{name}`.", name=name)
            values.pop(name, None)
            secrets[name] = None
        elif field is None:
            raise Invalid("The type has no field `{name}`.", name=name)
        elif field.kind == "secret":
            vault.require(Right.SECRETS, "Setting a secret field")
            values.pop(name, None)
            secrets[name] = str(_checked(field, value))
        elif name in held:
            raise Invalid("`{name}` holds a secret on this card. Clear it first.", name=name)
        else:
            values[name] = _checked(field, value)
    card = await with_secrets(vault, card, secrets, delete_cleared=delete_cleared)
    return with_data(card, values=values)


class CardCreate(Saving, tag="card_create", frozen=True):
    """Create a card of a type, given by name or id. Each secret field becomes a credential.
    The title defaults to the type's name. `creation_key` is as in `put`.
    """

    needs = Right.WRITE
    type: Id
    values: Annotated[dict[Name, Given], Meta(max_length=MAX_FIELDS)] = msgspec.field(
        default_factory=dict
    )
    allowed_hosts: Hosts = ()
    creation_key: Id | None = None

    async def run(self, vault: Vault) -> Written:
        new_id = id_for(vault, self.creation_key)
        if first := await already_created(vault, new_id):
            return first
        record = await find_type(vault, self.type)
        blank = Content(
            record.value.name,
            kind="card",
            form=FORM,
            card_type=record.revision.stamp.asset,
            allowed_hosts=self.allowed_hosts,
        )
        given = dict.fromkeys(field.name for field in record.value.fields) | self.values
        card = await filled(vault, self.over(blank), record.value.fields, given)
        return Written.of(await vault.save(card, new_id=new_id))


class CardField(Operation[Written], tag="card_field", frozen=True):
    """Set one field of a typed card. A null or empty `value` clears a field that is optional;
    `with_credentials` then deletes the credential of a secret one.
    """

    needs = Right.WRITE
    destructive = True
    asset: Id
    field: Name
    value: Given
    expected_revision: Id | None = None
    with_credentials: bool = False

    def __repr__(self) -> str:
        return f"<{self.op()}>"

    async def run(self, vault: Vault) -> Written:
        head = await card_of(vault, FORM, self.asset, self.expected_revision)
        record = await find_type(vault, head.content.card_type)
        given = {self.field: self.value}
        card = await filled(
            vault, head.content, record.value.fields, given, delete_cleared=self.with_credentials
        )
        return Written.of(await vault.save(card, head))


class Filled(msgspec.Struct, frozen=True):
    name: str
    kind: FieldKind
    required: bool
    value: Value | None
    credential: str | None


class TypedCard(msgspec.Struct, frozen=True):
    asset: str
    revision: str
    title: str
    type: str | None
    """The type's name, unless it was deleted while the card was."""
    fields: list[Filled]


class CardFields(Operation[TypedCard], tag="card_fields", frozen=True):
    """Read a typed card's fields. A secret is masked, and comes with its credential's id."""

    needs = Right.READ
    asset: Id

    async def run(self, vault: Vault) -> TypedCard:
        head = await card_of(vault, FORM, self.asset)
        record = await shelf_of(vault).get(head.content.card_type)
        secrets = secrets_of(head.content)
        values = structure_of(head.content).values | dict.fromkeys(secrets, MASK)
        of_type = record.value.fields if record else ()
        fields = [
            Filled(name, field.kind, field.required, values.get(name), secrets.get(name))
            for name, field in _fields_of(head.content, of_type).items()
        ]
        type_name = record.value.name if record else None
        return TypedCard(self.asset, head.stamp.id, head.content.title, type_name, fields)
