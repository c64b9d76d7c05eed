"""/v1/memories: the commonest operations, as a REST resource."""

from typing import Annotated, Any

import msgspec
from litestar import Router, get, put
from litestar.handlers import BaseRouteHandler
from litestar.params import FromPath, FromQuery, JSONBody
from litestar.types import Guard
from msgspec import UNSET, Meta, UnsetType, structs

from center import wire
from center.access.caller import Caller
from center.access.rights import Right
from center.api.calls import Call, Connection, delete, post
from center.api.rpc import MAX_BODY_BYTES
from center.center import Center
from center.errors import Forbidden, Invalid
from center.history.reading import ArchiveRead
from center.vault.assets import Asset, Delete, Put, Read
from center.vault.content import Fields, Id, Kind
from center.vault.listing import List, Summary
from center.vault.operation import Written

_NOT_CARD_FIELDS = ("title", "body", "project", "files", "pinned")

Ignored = Annotated[Any, Meta(description="Read-only, and ignored.")]


class Target(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    vault: str | None = None
    expected_revision: Id | None = None


class MemoryChange(Fields, frozen=True):
    """It takes back whatever GET gave."""

    vault: str | None = None
    expected_revision: Id | None = None
    id: Ignored = None
    revision: Ignored = None
    author: Ignored = None
    size: Ignored = None
    form: Ignored = None
    data: Ignored = None
    card_type: Ignored = None
    protected: Ignored = None
    imported: Ignored = None
    imported_from: Ignored = None
    holder: Ignored = None
    shelf: Ignored = None
    created_at: Ignored = None
    updated_at: Ignored = None
    superseded_by: Ignored = None
    superseded_at: Ignored = None
    distinct_from: Ignored = None
    written_at: Ignored = None
    written_by: Ignored = None


class StoredMemory(Asset, frozen=True, kw_only=True):
    vault: str

    @classmethod
    def in_vault(cls, asset: Asset, vault: str) -> "StoredMemory":
        return cls(**structs.asdict(asset), vault=vault)


class MemoryIds(msgspec.Struct, frozen=True):
    id: str
    vault: str
    revision: str


class ListedMemory(msgspec.Struct, frozen=True):
    """An ordinary note has a body. Anything else has the fields that follow it."""

    id: str
    vault: str
    title: str
    body: str | UnsetType = UNSET
    kind: Kind | UnsetType = UNSET
    revision: str | UnsetType = UNSET
    private: bool | UnsetType = UNSET
    form: str | UnsetType = UNSET
    size: int | UnsetType = UNSET
    updated_at: int | UnsetType = UNSET


class MemoryPage(msgspec.Struct, frozen=True):
    memories: list[ListedMemory]
    next: str | None


def memory_routes(center: Center) -> Router:
    run = center.dispatcher.run

    def needing(rights: Right) -> list[Guard]:
        """The dispatcher decides. Asked here too, so that a doomed body is never read."""

        async def guard(connection: Connection, _: BaseRouteHandler) -> None:
            caller = Caller.of(connection.user, connection.query_params.get("vault"))
            await center.store.require_unlocked()
            if rights not in caller.rights:
                raise Forbidden("This needs {rights} rights.", rights=rights.describe())

        return [guard]

    @get(guards=needing(Right.READ))
    async def list_memories(
        request: Call,
        vault: FromQuery[str | None] = None,
        limit: FromQuery[int] = 100,
        cursor: FromQuery[str | None] = None,
    ) -> MemoryPage:
        """The newest first. Only an ordinary note shows its body. `next` is the next `cursor`."""
        name = request.user.content_vault(vault).name
        wanted = wire.convert({"limit": limit, "cursor": cursor or None}, List)
        page = await run(Caller.of(request.user), wanted)
        return MemoryPage([_listed(summary, name) for summary in page.assets], page.next)

    @get("/{id:str}", guards=needing(Right.READ))
    async def read_memory(
        request: Call, id: FromPath[str], vault: FromQuery[str | None] = None
    ) -> StoredMemory:
        """A file's body is URL-safe base64. A credential has none."""
        name = request.user.content_vault(vault).name
        return StoredMemory.in_vault(await run(Caller.of(request.user), Read(_id(id))), name)

    @post(guards=needing(Right.WRITE))
    async def create_memory(request: Call, data: JSONBody[MemoryChange]) -> Any:
        """Card fields, such as `tags` or `notes`, make a card unless `kind` is given.
        The reply is as for GET or, for a caller that cannot read, the ids and what it sent.
        """
        fields = Fields(**data.given())
        is_card = any(value for key, value in data.given().items() if key not in _NOT_CARD_FIELDS)
        if is_card and fields.kind is UNSET:
            fields = structs.replace(fields, kind="card")
        return await save(request, data, Put(fields, None, data.expected_revision))

    @put("/{id:str}", guards=needing(Right.WRITE))
    async def update_memory(
        request: Call,
        id: FromPath[str],
        data: JSONBody[MemoryChange],
        expected_revision: FromQuery[str | None] = None,
    ) -> Any:
        """Fields that are left out keep their values. The reply is as for POST."""
        expected = _expected(data.expected_revision, expected_revision)
        return await save(request, data, Put(Fields(**data.given()), _id(id), expected))

    async def save(request: Call, sent: MemoryChange, write: Put) -> Any:
        caller, name = Caller.of(request.user), request.user.content_vault(sent.vault).name
        written = await run(caller, write)
        if Right.READ in caller.rights:
            asset = await run(caller, ArchiveRead(written.asset, written.revision))
            return StoredMemory.in_vault(asset, name)
        echoed = structs.replace(sent, body=UNSET) if sent.kind == "credential" else sent
        return echoed.given() | structs.asdict(_ids(written, name))

    @delete("/{id:str}", guards=needing(Right.DELETE))
    async def delete_memory(
        request: Call, id: FromPath[str], expected_revision: FromQuery[str | None] = None
    ) -> MemoryIds:
        """Add a tombstone. The operation `reapply` takes it back."""
        target = wire.decode(await request.body(), Target)
        name = request.user.content_vault(target.vault).name
        deletion = Delete(_id(id), _expected(target.expected_revision, expected_revision))
        return _ids(await run(Caller.of(request.user), deletion), name)

    return Router(
        "/memories",
        route_handlers=[list_memories, read_memory, create_memory, update_memory, delete_memory],
        request_max_body_size=MAX_BODY_BYTES,
        tags=["Content"],
    )


def _id(text: str) -> str:
    return wire.convert({"asset": text}, Read).asset


def _expected(in_body: str | None, in_query: str | None) -> str | None:
    if in_body and in_query and in_body != in_query:
        raise Invalid("The body and the query give different values for `expected_revision`.")
    return in_body or in_query


def _ids(written: Written, vault: str) -> MemoryIds:
    return MemoryIds(written.asset, vault, written.revision)


def _listed(summary: Summary, vault: str) -> ListedMemory:
    if summary.kind == "memory" and summary.body is not None:
        return ListedMemory(summary.id, vault, summary.title, summary.body)
    shown = set(ListedMemory.__struct_fields__) - {"vault", "body"}
    return ListedMemory(**{name: getattr(summary, name) for name in shown}, vault=vault)
