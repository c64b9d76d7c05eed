"""Whether a card type can be removed without stranding a card."""

from collections.abc import Collection

from center.vault.labels import Selection
from center.vault.vault import Vault

_MAX_PAGE = 200


async def is_type_in_use(vault: Vault, type_id: str, ignoring: Collection[str] = ()) -> bool:
    """Say whether any live card has this type, counting those that the caller cannot see."""
    wanted, place = Selection(card_type=type_id), None
    limit = min(len(ignoring) + 1, _MAX_PAGE)
    while True:
        cards, place = await vault.unchecked_ledger.newest(
            wanted, ordinary=False, before=place, limit=limit
        )
        if any(card.stamp.asset not in ignoring for card in cards):
            return True
        if place is None:
            return False
