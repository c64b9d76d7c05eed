"""Carrying cards' values over to the new names of their type's fields."""

from collections.abc import Mapping

from center.access.rights import Right
from center.credentials.storing import secrets_of
from center.errors import Conflict
from center.vault.content import Content
from center.vault.generated_text import structure_of, with_data
from center.vault.labels import Selection
from center.vault.vault import Vault

_PAGE = 200


async def rename_fields(vault: Vault, type_id: str, renamed: Mapping[str, str]) -> None:
    """Rewrite the type's live cards. One in the trash keeps its values under the old names."""
    vault.require(Right.READ | Right.SECRETS, "Renaming a field on every card")
    cards, place = await vault.newest(Selection(card_type=type_id), _PAGE)
    while place:
        more, place = await vault.newest(Selection(card_type=type_id), _PAGE, place)
        cards += more
    for head in reversed(cards):  # The oldest first, so that lists keep their order.
        if (card := _renamed(head.content, renamed)) != head.content:
            await vault.save(card, head)


def _renamed(card: Content, renamed: Mapping[str, str]) -> Content:
    values, secrets = structure_of(card).values, secrets_of(card)
    held = {*values, *secrets}
    if held.isdisjoint(renamed):
        return card
    for old, new in renamed.items():
        if old in held and new in held and new not in renamed:
            raise Conflict(
                "The card “{title}” has a value for “{name}” already. Clear it, or choose another "
                "name.",
                title=card.title,
                name=new,
            )
    return with_data(
        card,
        values={renamed.get(name, name): value for name, value in values.items()},
        secrets={renamed.get(name, name): ref for name, ref in secrets.items()},
    )
