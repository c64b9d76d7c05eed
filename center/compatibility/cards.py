"""What released callers knew of structured cards."""

from msgspec import structs

from center.vault.content import Content


def rendered(card: Content, old: str, new: str) -> Content:
    """Replace a card's generated text with the new one, unless someone has edited it."""
    before, found, after = f"\n{card.body}\n".partition(f"\n{old}\n")
    if old and found:
        return structs.replace(card, body=f"{before}\n{new}\n{after}"[1:-1])
    if new == old:
        return card
    return structs.replace(card, body="\n\n".join(part for part in (card.body, new) if part))
