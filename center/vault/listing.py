"""Lists of assets, and the links between them."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.caller import Author
from center.access.rights import Right
from center.errors import Invalid
from center.pace import Pace
from center.vault.content import Content, Id, Kind, Line, Lines, MaxBody, Time
from center.vault.labels import Selection
from center.vault.ledger import PAGE_BYTES, Place
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.vault import Vault

_MAX_LINKED = 5000
_SIFTED_AT_ONCE = 500
_HEADING_FROM = 1024
_STORED_FILTERS = (
    *("kind", "form", "category", "tags", "pinned", "writer", "writers"),
    *("card_type", "deleted", "since", "until", "by_text_time"),
)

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


class Listing(msgspec.Struct, frozen=True, omit_defaults=True):
    assets: list[Summary]
    next: str | None
    total: int | None = None
    """How many match in all, if an `offset` was given."""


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
    `include_general` adds what is in no project to a `project`. With an `offset` in place of a
    cursor, the page starts there and `total` counts all. `containing` keeps those that have each
    of these words in their title, text, tags or project. `text_writers` keeps those whose text one
    of these connections or subjects wrote, and `unassisted` those that no assistant or grant did.
    `name_private` gives private memories and cards their first line, tags and project.
    `card_type` is a type's id. `secrets` keeps only credentials and profiles, or if false the rest.
    `imported_from` keeps what the source of that name brought, as `import_sources` lists it.
    `max_body` cuts each `body` to that many characters, which spares the server's memory.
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
    offset: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    containing: Line = ""
    text_writers: Lines = ()
    unassisted: bool = False
    only_private: bool = False
    name_private: bool = False
    card_type: Line = ""
    secrets: bool | None = None
    imported_from: Line | None = None
    max_body: MaxBody | None = None

    async def run(self, vault: Vault) -> Listing:
        wanted = await self.selection(vault)
        vault = vault if self.containing else vault.abridged(self.max_body)
        if self.offset is None:
            heads, place = await self._page(vault, wanted)
            return Listing(list(map(self.summary, heads)), cursor_of(place))
        if self.cursor:
            raise Invalid("Give a `cursor` or an `offset`, not both.")
        heads, total = await self._counted_page(vault, wanted, self.offset)
        return Listing(list(map(self.summary, heads)), None, total)

    def summary(self, head: Revision) -> Summary:
        content = head.content.abridged(self.max_body)
        summary = Summary.of(Revision(head.stamp, content))
        if not (self.name_private and _is_only_private(content)):
            return summary
        named = {"title": content.heading, "tags": content.tags, "project": content.project}
        return msgspec.structs.replace(summary, **named)

    async def selection(self, vault: Vault) -> Selection:
        """Give the filters that the stored labels can answer. `keeps` applies the others."""
        filters = {name: getattr(self, name) for name in _STORED_FILTERS}
        if self.project:
            stored = await vault.service(StoredProjects).names(vault)
            spellings = await vault.projects.spellings(self.project, stored)
            filters["projects"] = (*spellings, "") if self.include_general else spellings
        filters["current_at"] = vault.now if self.without_outdated else None
        if self.without_held:
            filters["excluded"] = await vault.held_credentials(deleted=self.deleted)
        return Selection(**filters)

    @property
    def needs_content(self) -> bool:
        """Whether `keeps` may leave anything out."""
        by_writer = self.text_writers or self.unassisted
        by_origin = self.secrets is not None or self.imported_from is not None
        return bool(by_writer or by_origin or self.containing or self.only_private)

    def keeps(self, head: Revision) -> bool:
        """Apply the filters that need the opened content."""
        writer, is_secret = head.writer, head.content.kind == "credential" or head.content.protected
        if self.secrets not in (None, is_secret):
            return False
        if self.only_private and not head.content.private:
            return False
        if self.unassisted and (writer.connection or writer.grant):
            return False
        if self.text_writers and {writer.subject, writer.connection}.isdisjoint(self.text_writers):
            return False
        source = head.content.imported_from if head.content.imported else None
        if self.imported_from not in (None, source):
            return False
        if not self.containing:
            return True
        content = head.content
        # A match must not tell of text that only its own operations may show.
        body = content.body if content.is_ordinary or _is_only_private(content) else ""
        text = "\n".join((content.title, content.project, *content.tags, body)).casefold()
        return all(word in text for word in self.containing.casefold().split())

    def _is_sifted(self, wanted: Selection) -> bool:
        """Say whether the database gives rows that must still be left out."""
        by_project = "" in wanted.projects or (wanted.writers and wanted.projects[1:])
        return bool(by_project) or self.needs_content

    async def _counted_page(
        self, vault: Vault, wanted: Selection, offset: int
    ) -> tuple[list[Revision], int]:
        if not (vault.fence or self._is_sifted(wanted)):
            ledger, ordinary = vault.unchecked_ledger, not vault.may(Right.SECRETS)
            found, _ = await ledger.newest(
                wanted, ordinary=ordinary, before=None, limit=self.limit, offset=offset
            )
            total = await ledger.count(wanted, ordinary=ordinary)
            return vault.visible(found, or_deleted=self.deleted), total
        page, size, total, place, pace = list[Revision](), 0, 0, None, Pace()
        while True:
            heads, place = await vault.newest(wanted, _SIFTED_AT_ONCE, place)
            for head in filter(self.keeps, heads):
                if total >= offset and len(page) < self.limit and size <= PAGE_BYTES:
                    page.append(head)
                    size += len(head.content.body)
                total += 1
            if place is None:
                return page, total
            await pace.rest_if_due()

    async def _page(self, vault: Vault, wanted: Selection) -> tuple[list[Revision], Place | None]:
        """Read on past unwanted assets, where the database cannot leave those out."""
        found, place = await vault.newest(wanted, self.limit, place_of(self.cursor))
        heads = list(filter(self.keeps, found))
        while self._is_sifted(wanted) and place and len(heads) < self.limit:
            if sum(len(head.content.body) for head in heads) > PAGE_BYTES:
                break
            more, place = await vault.newest(wanted, _SIFTED_AT_ONCE, place)
            heads += filter(self.keeps, more)
        if len(heads) > self.limit:
            last = heads[self.limit - 1]
            time = last.content.text_time if self.by_text_time else last.content.updated_at
            place = time, vault.marker(last.stamp)
        return heads[: self.limit], place


def _is_only_private(content: Content) -> bool:
    """Say whether it is hidden by that choice alone, and not because it holds a secret."""
    return content.private and msgspec.structs.replace(content, private=False).is_ordinary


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
        vault = vault.abridged(_HEADING_FROM)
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
