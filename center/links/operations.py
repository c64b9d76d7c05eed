"""Operations that follow links, also those that a text names and nobody has stored."""

from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.rights import Right
from center.links.indexes import LinkIndexes, LinkView
from center.links.names import Entry
from center.vault.content import Content, Id, Kind, Line
from center.vault.listing import Edge
from center.vault.operation import Operation
from center.vault.vault import Vault

MAX_NAMES = 4096


class Linked(msgspec.Struct, frozen=True):
    """One end of a link."""

    id: str
    title: str
    kind: Kind

    @classmethod
    def of(cls, entry: Entry) -> "Linked":
        return cls(entry.id, entry.title, entry.guard.kind)


class FoundLinks(msgspec.Struct, frozen=True, omit_defaults=True):
    found: dict[str, Linked]
    partial: bool = False


class FindLinks(Operation[FoundLinks], tag="find_links", frozen=True):
    """Find what each of `names` means as a `[[link]]`: a path, a title or an alias. The link is
    in `asset`, or in a new note of `project`. A name that means nothing is left out. With
    `at_once`, a large vault whose names have yet to be read is not waited for: the reply is
    `partial`, and has only what `asset` is linked to already.
    """

    needs = Right.READ
    names: Annotated[tuple[Annotated[str, Meta(max_length=4096)], ...], Meta(max_length=MAX_NAMES)]
    asset: Id | None = None
    project: Line = ""
    at_once: bool = False

    async def run(self, vault: Vault) -> FoundLinks:
        new = Entry.of("", Content(project=await vault.projects.resolve(self.project)))
        indexes = vault.service(LinkIndexes)
        partial = self.at_once and await indexes.is_far_behind(vault)
        view = await (
            LinkView.of_stored_links(vault, self.asset) if partial else indexes.view(vault)
        )
        origin = view.entry(self.asset or "") or new
        found = ((name, view.find(name, origin)) for name in self.names)
        return FoundLinks({name: Linked.of(entry) for name, entry in found if entry}, partial)


class LinkedAssets(msgspec.Struct, frozen=True):
    nodes: list[Linked]
    edges: list[Edge]


class LinkMap(Operation[LinkedAssets], tag="link_map", frozen=True):
    """Every link, or those within `depth` steps of `asset`. Unlike `graph`, it also follows the
    `[[links]]` and relative links in each text, to whatever has that name now.
    """

    needs = Right.READ
    asset: Id | None = None
    depth: Annotated[int, Meta(ge=1, le=5)] = 1

    async def run(self, vault: Vault) -> LinkedAssets:
        if self.asset:
            await vault.abridged(0).head(self.asset)
        view = await vault.service(LinkIndexes).view(vault)
        entries = self._around(view, self.asset) if self.asset else view.entries()
        reached = {entry.id for entry in entries}
        edges = [
            Edge(entry.id, target.id)
            for entry in entries
            for target in view.targets_of(entry)
            if target.id in reached
        ]
        shown = {self.asset, *(end for edge in edges for end in (edge.source, edge.target))}
        return LinkedAssets([Linked.of(entry) for entry in entries if entry.id in shown], edges)

    def _around(self, view: LinkView, asset: str) -> list[Entry]:
        """Collect linked assets, the nearest first."""
        rim = [centre] if (centre := view.entry(asset)) else []
        reached = {entry.id: entry for entry in rim}
        for _ in range(self.depth):
            near = [each for entry in rim for each in view.targets_of(entry)]
            new = {e.id: e for e in (*near, *view.origins_of(rim)) if e.id not in reached}
            reached |= new
            rim = list(new.values())
        return list(reached.values())


OPERATIONS = (FindLinks, LinkMap)
