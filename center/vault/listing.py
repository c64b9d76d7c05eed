"""Lists of assets, and the links between them."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.caller import Author
from center.access.rights import Right
from center.vault.content import Id, Kind, Line, Lines, Time
from center.vault.labels import Selection
from center.vault.ledger import PAGE_BYTES, Place
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.vault import Vault

_MAX_LINKED = 5000
_SIFTED_AT_ONCE = 500

PageSize = Annotated[int, Meta(ge=1, le=1000)]
Cursor = Annotated[str, Meta(pattern=r"^[0-9]{1,12}-[0-9]{1,18}$")]


class Summary(msgspec.Struct, frozen=True, omit_defaults=True):
    """An asset in a list. One that is not ordinary shows little more than its title."""

    id: str
    revision: str
    kind: Kind
    title: str
    private: bool
    updated_at: int
    author: Author
    form: str = ""
    size: int = 0
    pinned: bool = False
    body: str | None = None
    tags: tuple[str, ...] = ()
    category: str = ""
    project: str = ""
    files: tuple[str, ...] = ()
    written_at: int = 0
    written_by: Author | None = None
    date: str = ""
    expires: int = 0
    superseded_by: str = ""
    superseded_at: int = 0

    @classmethod
    def of(cls, revision: Revision, *, with_body: bool = True) -> "Summary":
        stamp, content = revision.stamp, revision.content
        safe = cls(
            stamp.asset,
            stamp.id,
            content.kind,
            content.heading if content.is_ordinary else content.title,
            content.private,
            content.updated_at,
            stamp.author,
            content.form,
            content.size,
            content.pinned,
            written_at=content.text_time,
            written_by=revision.writer,
        )
        if not content.is_ordinary:
            return safe
        return msgspec.structs.replace(
            safe,
            body=content.body if with_body else None,
            tags=content.tags,
            category=content.category,
            project=content.project,
            files=content.files,
            date=content.date,
            expires=content.expires,
            superseded_by=content.superseded_by,
            superseded_at=content.superseded_at,
        )


class Listing(msgspec.Struct, frozen=True):
    assets: list[Summary]
    next: str | None


def place_of(cursor: str | None) -> Place | None:
    time, _, sequence = (cursor or "").partition("-")
    return (int(time), int(sequence)) if cursor else None


def cursor_of(place: Place | None) -> str | None:
    return "-".join(map(str, place)) if place else None


@dataclass(frozen=True)
class StoredProjects:
    """A service that names the projects as assets spell them. On disk those are only hashes."""

    names: Callable[[Vault], Awaitable[Iterable[str]]]


class List(Operation[Listing], tag="list", frozen=True):
    """List assets, the newest first. `deleted` lists the trash; `next` is the next `cursor`.
    `without_held` leaves out the credentials that go with a card: to the trash, or not.
    `by_text_time` orders and filters by when the text was written, and not by the last change.
    `include_general` adds what is in no project to a `project`.
    """

    needs = Right.READ
    limit: PageSize = 100
    cursor: Cursor | None = None
    kind: Kind | None = None
    form: Line = ""
    category: Line = ""
    project: Line = ""
    tags: Lines = ()
    pinned: bool = False
    writer: Line = ""
    deleted: bool = False
    since: Time | None = None
    until: Time | None = None
    without_held: bool = False
    writers: Lines = ()
    by_text_time: bool = False
    without_outdated: bool = False
    include_general: bool = False

    async def run(self, vault: Vault) -> Listing:
        filters = msgspec.structs.asdict(self)
        del filters["limit"], filters["cursor"], filters["without_held"]
        del filters["project"], filters["include_general"]
        if self.project:
            stored = await vault.service(StoredProjects).names(vault)
            spellings = await vault.projects.spellings(self.project, stored)
            filters["projects"] = (*spellings, "") if self.include_general else spellings
        filters["current_at"] = vault.now if filters.pop("without_outdated") else None
        if self.without_held:
            filters["excluded"] = await vault.held_credentials(deleted=self.deleted)
        heads, place = await self._page(vault, Selection(**filters))
        return Listing([Summary.of(head) for head in heads], cursor_of(place))

    async def _page(self, vault: Vault, wanted: Selection) -> tuple[list[Revision], Place | None]:
        """Read on past other projects' assets, where the database cannot leave those out."""
        heads, place = await vault.newest(wanted, self.limit, place_of(self.cursor))
        is_sifted = "" in wanted.projects or bool(wanted.writers and wanted.projects[1:])
        while is_sifted and place and len(heads) < self.limit:
            if sum(len(head.content.body) for head in heads) > PAGE_BYTES:
                break
            more, place = await vault.newest(wanted, _SIFTED_AT_ONCE, place)
            heads += more
        if len(heads) > self.limit:
            last = heads[self.limit - 1]
            time = last.content.text_time if self.by_text_time else last.content.updated_at
            place = time, last.stamp.sequence
        return heads[: self.limit], place


class Edge(msgspec.Struct, frozen=True):
    source: str
    target: str


class Links(msgspec.Struct, frozen=True):
    nodes: list[Summary]
    edges: list[Edge]
    truncated: bool


class Graph(Operation[Links], tag="graph", frozen=True):
    """The links between assets: all of them, or those within `depth` steps of `asset`."""

    needs = Right.READ
    asset: Id | None = None
    depth: Annotated[int, Meta(ge=1, le=5)] = 1
    limit: PageSize = 200

    async def run(self, vault: Vault) -> Links:
        linked, more = await vault.newest(Selection(linked=True), _MAX_LINKED)
        start = [await vault.head(self.asset)] if self.asset else []
        edges = list(
            dict.fromkeys(
                Edge(head.stamp.asset, target)
                for head in (*start, *linked)
                for target in head.content.links
            )
        )
        if self.asset:
            reached = await self._around(vault, self.asset, edges)
        else:
            reached = list(dict.fromkeys(end for e in edges for end in (e.source, e.target)))
        nodes = await vault.heads(reached[: self.limit])
        shown = {node.stamp.asset for node in nodes}
        return Links(
            [Summary.of(node, with_body=False) for node in nodes],
            [edge for edge in edges if edge.source in shown and edge.target in shown],
            truncated=more is not None or len(reached) > self.limit,
        )

    async def _around(self, vault: Vault, asset: str, edges: list[Edge]) -> list[str]:
        """Collect linked assets, the nearest first, never by way of one that is hidden."""
        reached = [asset]
        for _ in range(self.depth):
            known = set(reached)
            touching = [edge for edge in edges if known & {edge.source, edge.target}]
            ends = {end for edge in touching for end in (edge.source, edge.target)}
            nearby = await vault.heads(sorted(ends - known)[: self.limit])
            reached += [head.stamp.asset for head in nearby]
        return reached
