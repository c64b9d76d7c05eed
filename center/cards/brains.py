"""A brain card is a hub: an abstract over linked assets."""

from typing import Annotated

import msgspec
from msgspec import Meta, structs

from center.access.rights import Right
from center.cards.structure import Updating, card_of
from center.vault.content import Id, Notes
from center.vault.generated_text import BRAIN, structure_of, with_data
from center.vault.listing import Summary
from center.vault.operation import Operation, Written
from center.vault.vault import Vault

FORM = BRAIN


class BrainCard(Updating, tag="brain_card", frozen=True):
    """Create a hub, an abstract over linked assets, or with `asset` update one."""

    needs = Right.WRITE
    abstract: Notes | None = None
    links: Annotated[tuple[Id, ...], Meta(max_length=256)] | None = None

    async def run(self, vault: Vault) -> Written:
        card, head = await self.start(vault, FORM)
        abstract = structure_of(card).abstract if self.abstract is None else self.abstract
        links = card.links if self.links is None else tuple(dict.fromkeys(self.links))
        card = with_data(structs.replace(card, links=links), abstract=abstract)
        return Written.of(await vault.save(card, head))


class Resolved(msgspec.Struct, frozen=True):
    asset: str
    revision: str
    title: str
    abstract: str
    links: list[Summary]


class BrainResolve(Operation[Resolved], tag="brain_resolve", frozen=True):
    """Read a brain card's abstract, with a summary of each linked asset that still exists."""

    needs = Right.READ
    asset: Id

    async def run(self, vault: Vault) -> Resolved:
        head = await card_of(vault, FORM, self.asset)
        card = head.content
        # One at a time, because each may hold a body of 16 MiB.
        links = [
            Summary.of(linked, with_body=False)
            for link in card.links
            for linked in await vault.heads([link])
        ]
        abstract = structure_of(card).abstract
        return Resolved(self.asset, head.stamp.id, card.title, abstract, links)
