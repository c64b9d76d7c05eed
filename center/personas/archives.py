"""Archives: cards that each hold a persona's world as it once was."""

from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from msgspec import Meta, structs

from center.access.rights import Right
from center.errors import Invalid
from center.personas.persona import every, persona_head
from center.personas.world import current_world
from center.vault.content import Content, Id, Line, Notes
from center.vault.listing import Summary
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.shelves import Shelf
from center.vault.vault import Vault

ARCHIVE_FORM = "persona_archive"

ArchiveCount = Annotated[int, Meta(ge=1, le=100)]


class _Settings(msgspec.Struct, frozen=True):
    keep_archives: ArchiveCount = 10


class _Entry(msgspec.Struct, frozen=True):
    card: Id


class Archives(msgspec.Struct, frozen=True):
    archives: list[Summary]


async def _newest_first(vault: Vault, persona: Revision) -> AsyncIterator[Revision]:
    """Yield a persona's archives, newest first, one at a time: each may hold a large world."""
    entries = [entry async for entry in every(Shelf(vault, _Entry, "archives", persona))]
    for entry in reversed(entries):
        for card in await vault.heads([entry.value.card]):
            if card.content.form == ARCHIVE_FORM:
                yield card


async def make_archives_private(vault: Vault, persona: Revision) -> None:
    async for card in _newest_first(vault, persona):
        if not card.content.private:
            await vault.save(structs.replace(card.content, private=True), card)


class Archive(Operation[Written], tag="persona_archive", frozen=True):
    """Freeze a persona's world into a new card, as its `data.world`, and return that card.
    The card is private if the persona is. `body` is room for a summary.
    """

    needs = Right.WRITE
    asset: Id
    title: Line = ""
    body: Notes = ""

    async def run(self, vault: Vault) -> Written:
        persona = await persona_head(vault, self.asset)
        world = await current_world(vault, persona)
        card = await vault.save(
            Content(
                title=self.title.strip() or f"Archive of {persona.content.heading[:1000]}",
                body=self.body,
                kind="card",
                project=persona.content.project,
                private=not persona.content.is_ordinary,
                links=(self.asset,),
                form=ARCHIVE_FORM,
                data={"world": world.value.world if world else {}},
                holder=self.asset,  # So that purging the persona leaves no copy of its world.
            )
        )
        await Shelf(vault, _Entry, "archives", persona).put(_Entry(card.stamp.asset))
        return Written.of(card)


class ListArchives(Operation[Archives], tag="persona_archives", frozen=True):
    """List a persona's latest archives, the newest first: `limit`, or else its `keep_archives`.
    Older ones stay in the vault as cards. `read` gives an archive's world.
    """

    needs = Right.READ
    asset: Id
    limit: ArchiveCount | None = None

    async def run(self, vault: Vault) -> Archives:
        persona = await persona_head(vault, self.asset)
        limit = self.limit or _settings_of(persona).keep_archives
        latest: list[Summary] = []
        async for card in _newest_first(vault, persona):
            latest.append(Summary.of(card))
            if len(latest) == limit:
                break
        return Archives(latest)


def _settings_of(persona: Revision) -> _Settings:
    try:
        return msgspec.convert(persona.content.data, _Settings)
    except msgspec.ValidationError:
        raise Invalid(
            "This persona's `keep_archives` is not a number from 1 to 100. "
            "Set it with `persona_card`."
        ) from None
