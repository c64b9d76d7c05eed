import asyncio
import difflib
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, structs

from center.access.caller import Author
from center.access.rights import Right
from center.messages import message_key
from center.vault.assets import Asset, whole
from center.vault.content import Content, Id
from center.vault.listing import PageSize
from center.vault.operation import Operation
from center.vault.revision import Revision, StoredRevision
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault

_MAX_COMPARED_LINES = 5000
_NOT_COMPARED = ("body", "created_at", "updated_at", "imported", "written_at", "written_by")


class Version(msgspec.Struct, frozen=True):
    revision: str
    position: int
    parents: tuple[str, ...]
    author: Author
    created_at: int
    deleted: bool
    title: str = ""
    erased: bool = False
    damaged: bool = False

    @classmethod
    def of(cls, past: StoredRevision, head: Content) -> "Version":
        stamp, content = past.stamp, past.content or Content()
        return cls(
            stamp.id,
            stamp.position,
            stamp.parents,
            stamp.author,
            stamp.created_at,
            stamp.deleted,
            content.heading if content.is_ordinary and head.is_ordinary else content.title,
            erased=past.content is None and not past.damaged,
            damaged=past.damaged,
        )


class Versions(msgspec.Struct, frozen=True):
    revisions: list[Version]
    next: int | None
    """The `before` of the page of older ones."""


class History(Operation[Versions], tag="history", frozen=True):
    """An asset's latest revisions, the oldest of them first, with who wrote each."""

    needs = Right.READ
    or_deleted: ClassVar[bool] = False
    asset: Id
    limit: PageSize = 100
    before: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None

    async def run(self, vault: Vault) -> Versions:
        head = await vault.head(self.asset, or_deleted=self.or_deleted)
        shown, before = await RevisionReader(vault).history(head, self.before, self.limit)
        return Versions([Version.of(past, head.content) for past in shown], before)


class ArchiveHistory(History, tag="archive_history", frozen=True):
    """As `history`, also for an asset that is deleted."""

    or_deleted = True


class ReadRevision(Operation[Asset], tag="read_revision", frozen=True):
    """Read an asset as it was at a revision, or else at its head."""

    needs = Right.READ
    or_deleted: ClassVar[bool] = False
    asset: Id
    revision: Id | None = None

    async def run(self, vault: Vault) -> Asset:
        head = await vault.head(self.asset, or_deleted=self.or_deleted)
        return await whole(vault, await _or_head(vault, head, self.revision))


class ArchiveRead(ReadRevision, tag="archive_read", frozen=True):
    """As `read_revision`, also for an asset that is deleted."""

    or_deleted = True


class FieldChange(msgspec.Struct, frozen=True):
    before: Any
    after: Any


class Difference(msgspec.Struct, frozen=True):
    old: str | None = msgspec.field(name="from")
    new: str = msgspec.field(name="to")
    fields: dict[str, FieldChange]
    body: str
    """A unified diff."""


class Diff(Operation[Difference], tag="diff", frozen=True):
    """What changed between two revisions. `to` defaults to the head, and `from` to its parent."""

    needs = Right.READ
    asset: Id
    old: Id | None = msgspec.field(default=None, name="from")
    new: Id | None = msgspec.field(default=None, name="to")

    async def run(self, vault: Vault) -> Difference:
        head = await vault.head(self.asset, or_deleted=True)
        new = await _or_head(vault, head, self.new)
        old_id = self.old or next(iter(new.stamp.parents), None)
        if vault.fence and old_id and not self.old:  # It may have been moved in from outside.
            parent = (await RevisionReader(vault).chosen([head], [old_id])).get(self.asset)
            old_id = old_id if parent and parent.content else None
        old = await vault.revision(head, old_id) if old_id else None
        before = structs.asdict(old.content if old else Content(kind=new.content.kind))
        before["deleted"] = bool(old and old.stamp.deleted)
        after = structs.asdict(new.content) | {"deleted": new.stamp.deleted}
        fields = {
            name: FieldChange(before[name], value)
            for name, value in after.items()
            if value != before[name] and name not in _NOT_COMPARED
        }
        body = await asyncio.to_thread(_unified, before["body"], new.content.body)
        # Never for a credential: comparing its bytes would let a guess be checked unaudited.
        if old and new.content.kind == "file" and await _bytes_differ(vault, old, new):
            body = message_key("The files differ.")
        return Difference(old_id, new.stamp.id, fields, body)


async def _or_head(vault: Vault, head: Revision, revision_id: str | None) -> Revision:
    return await vault.revision(head, revision_id) if revision_id else head


async def _bytes_differ(vault: Vault, old: Revision, new: Revision) -> bool:
    if old.stamp.deleted or new.stamp.deleted:
        return False
    return await vault.bytes_of(old) != await vault.bytes_of(new)


def _unified(before: str, after: str) -> str:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return (
            "" if before == after else message_key("The bodies differ only in their line endings.")
        )
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        return message_key("The bodies differ. More than 5000 lines are not compared.")
    return "\n".join(difflib.unified_diff(old, new, "from", "to", lineterm=""))
