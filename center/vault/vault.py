"""A vault as one caller may see it, for the length of one operation."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TypeVar, cast

import msgspec
from msgspec import structs
from sqlalchemy import ColumnElement

from center.access import audit
from center.access.caller import Caller
from center.access.chain import Event
from center.access.fence import Fence
from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from center.projects.registry import ProjectNames
from center.store.tables import revisions
from center.store.vaults import find_vault
from center.vault import document_text, duplicates, fencing, writing
from center.vault.content import MAX_BODY_BYTES, Content
from center.vault.labels import Selection
from center.vault.ledger import PAGE_BYTES, Ledger, Place
from center.vault.protection import check_change
from center.vault.revision import Revision, RevisionStamp, StoredRevision, damaged
from center.vault.steps import Steps
from center.vault.storage import VaultStorage
from center.vault.writing import Draft

MAX_DATA_BYTES = 1024 * 1024
MAX_BYTES_AT_ONCE = 192 * 1024 * 1024
_SIFTED_AT_ONCE = 200
_MARKER_DIGITS = 14
Found = TypeVar("Found", Revision, StoredRevision)
Service = TypeVar("Service")


@dataclass(frozen=True)
class AssetEvent:
    """A change to an asset, such as "created". Listeners hear of it once it is committed."""

    name: str
    revision: Revision


class Vault:
    """Reads and writes assets for one caller. `sees` decides what exists for that caller.

    `RevisionReader`, `Shelf` and search's `IndexView` read in other ways, under the same rule.
    """

    def __init__(
        self, ledger: Ledger, caller: Caller, now: int, services: Mapping[type, object]
    ) -> None:
        self.unchecked_ledger = ledger
        """For this package. tests/center/vault/test_door.py names the other users, and why."""
        self.storage = VaultStorage(ledger.sql, ledger.vault, ledger.keys)
        self.caller = caller
        self.fence = caller.fence
        self.projects = ProjectNames(self.storage, self.sees)
        self.now = now
        self.events: list[AssetEvent] = []
        self.has_erased = False
        self.steps = Steps()
        self._services = services

    def service(self, kind: type[Service]) -> Service:
        """Look up an object that a feature keeps between operations, such as its indexes."""
        return cast(Service, self._services[kind])

    def abridged(self, max_body: int | None) -> "Vault":
        """Give a vault for reading only, in which each body is cut to that many characters."""
        ledger = replace(self.unchecked_ledger, max_body=max_body)
        return Vault(ledger, self.caller, self.now, self._services)

    def may(self, rights: Right) -> bool:
        return rights in self.caller.rights

    def require(self, rights: Right, doing: str) -> None:
        if missing := rights & ~self.caller.rights:
            raise Forbidden(
                "{doing} needs {missing} rights.", doing=doing, missing=missing.in_words()
            )

    def require_unfenced(self, doing: str) -> None:
        if self.fence:
            raise Forbidden(
                "{doing} concerns the whole vault, and this caller is limited to {fence}.",
                doing=doing,
                fence=str(self.fence),
            )

    def sees(self, content: Content) -> bool:
        """Say whether the caller may know of this content. Every read and write asks this."""
        is_cleared = content.is_ordinary or (self.may(Right.SECRETS) and not content.shelf)
        return is_cleared and fencing.is_inside(self.fence, content)

    @property
    def sees_everything(self) -> bool:
        """Whether no asset is hidden from the caller. It decides where there is no content to ask
        `sees` about: erased and damaged revisions, and reports on the whole vault.
        """
        return self.may(Right.SECRETS) and not self.fence

    def whole_ledger(self) -> Ledger:
        """Give the unchecked ledger to a caller who sees everything, and refuse any other."""
        if not self.sees_everything:
            raise Forbidden("This needs access to the whole vault.")
        return self.unchecked_ledger

    async def head(
        self, asset: str, expected_revision: str | None = None, *, or_deleted: bool = False
    ) -> Revision:
        found = await self.unchecked_ledger.head(asset)
        is_damaged = found and (found.damaged or not (found.content or found.stamp.deleted))
        if is_damaged and not self.fence:  # Nobody can tell which project it was in.
            raise damaged(asset)
        heads = self.visible([found] if found else [], or_deleted=or_deleted)
        if not heads:
            raise NotFound("There is nothing with the id {asset}.", asset=asset)
        if expected_revision not in (None, heads[0].stamp.id):
            raise Conflict(
                "{asset} has changed since that revision. Read it again, then retry.", asset=asset
            )
        return (await self.without_outside_ids(heads))[0]

    async def heads(self, ids: Sequence[str]) -> list[Revision]:
        """Read assets in the order given, each once, without the missing, hidden or damaged."""
        found = await self.unchecked_ledger.heads(ids, MAX_BYTES_AT_ONCE)
        heads = self.visible(found[asset] for asset in dict.fromkeys(ids) if asset in found)
        return await self.without_outside_ids(heads)

    async def newest(
        self, wanted: Selection, limit: int, before: Place | None = None
    ) -> tuple[list[Revision], Place | None]:
        if self.fence:
            return await self._newest_inside(self.fence, wanted, limit, before)
        ordinary = not self.may(Right.SECRETS)
        heads, after = await self.unchecked_ledger.newest(
            wanted, ordinary=ordinary, before=before, limit=limit
        )
        return self.visible(heads, or_deleted=wanted.deleted), after

    def marker(self, stamp: RevisionStamp) -> int:
        """Give the number that stands for a revision in a cursor.

        Behind a fence it comes from the random id: sequences would count what others wrote.
        """
        return int(stamp.id[:_MARKER_DIGITS], 16) if self.fence else stamp.sequence

    async def sequence_at(self, marker: int) -> int:
        """Turn a `marker` back into a sequence. Zero is the start of the vault."""
        if not (self.fence and marker):
            return marker
        named = revisions.c.id.startswith(f"{marker:0{_MARKER_DIGITS}x}")
        for stamp in await self.unchecked_ledger.stamps(named):
            return stamp.sequence
        raise Invalid("That cursor is not one that this caller was given. Start again.")

    async def without_outside_ids(self, found: list[Found]) -> list[Found]:
        """Leave out links and other ids that lead beyond the caller's fence."""
        if not self.fence:
            return found
        contents = [each.content for each in found if each.content]
        outside = await fencing.ids_outside(self.fence, self.unchecked_ledger, contents)
        return [
            type(each)(each.stamp, fencing.without_ids(each.content, outside))
            if each.content
            else each
            for each in found
        ]

    async def find_duplicate(self, content: Content) -> Revision | None:
        """Find a current asset with the same text. One about another date is another fact."""
        placed = await self.placed(content)
        found = await self.unchecked_ledger.with_same_text(placed)
        if content.project and placed is not content:  # An earlier release stored it as given.
            found += await self.unchecked_ledger.with_same_text(content)
        for alike in self.visible(found):
            held = alike.content
            same_date = held.date == content.date or not (held.date and content.date)
            if held.private == content.private and same_date and not held.is_outdated(self.now):
                return (await self.without_outside_ids([alike]))[0]
        return None

    @asynccontextmanager
    async def whole_text(self, head: Revision) -> AsyncIterator[str]:
        """Lend the whole body of a revision that was read abridged. Keep only a part of it."""
        async with self.unchecked_ledger.opened(head.stamp) as content:
            yield content.body if content and self.sees(content) else head.content.body

    async def revision(self, head: Revision, revision_id: str) -> Revision:
        """Read one revision of an asset. It is visible only if both it and the head are."""
        which = (revisions.c.asset == head.stamp.asset, revisions.c.id == revision_id)
        found = await self.unchecked_ledger.past(*which)
        if found and found[0].damaged and not self.fence:
            raise damaged(head.stamp.asset)
        if found and not found[0].content and self.sees_everything:
            raise NotFound("That revision has been erased for good.")
        for revision in await self.without_outside_ids(self.visible(found, or_deleted=True)):
            return revision
        raise NotFound("{asset} has no such revision.", asset=head.stamp.asset)

    async def bytes_of(self, revision: Revision) -> bytes:
        """Read a file's or a credential's bytes."""
        if not self.sees(revision.content):
            raise NotFound("There is nothing with the id {asset}.", asset=revision.stamp.asset)
        return await self.unchecked_ledger.bytes_of(revision.stamp)

    def visible(
        self, found: Iterable[StoredRevision], *, or_deleted: bool = False
    ) -> list[Revision]:
        return [
            Revision(past.stamp, past.content)
            for past in found
            if past.content and self.sees(past.content) and (or_deleted or not past.stamp.deleted)
        ]

    async def save(
        self,
        content: Content,
        head: Revision | None = None,
        data: bytes | None = None,
        new_id: str | None = None,
    ) -> Revision:
        """Write a new revision. A file or credential keeps its bytes unless `data` is given."""
        before = head.content if head else Content(kind=content.kind, created_at=self.now)
        if head and before.has_bytes and data is None:
            data = await self.unchecked_ledger.bytes_of(head.stamp)
        await self._check_links(set(content.links) - set(before.links))
        dated = structs.replace(
            content,
            created_at=before.created_at,
            updated_at=self.now,
            written_at=0,
            written_by=None,
        )
        if head and content.body and content.body == before.body:
            dated = head.credited(dated)
        return await self.save_one(Draft(dated, data=data, asset=new_id), head)

    async def delete(self, head: Revision) -> Revision:
        return await self.save_one(self.tombstone(head), head)

    async def save_one(self, draft: Draft, head: Revision | None) -> Revision:
        """Write one draft. If it changes a file that has a searchable text, the text follows."""
        [saved] = await self.save_all([(draft, head)])
        if not head or head.content.kind != "file":
            return saved
        ledger = self.unchecked_ledger
        found = await ledger.head(document_text.text_id(head.stamp.asset))
        for text in self.visible([found] if found else [], or_deleted=True):
            is_live = not (head.stamp.deleted or draft.deleted)
            is_replaced = is_live and draft.data != await ledger.bytes_of(head.stamp)
            if follower := document_text.following(text, head, saved, is_replaced=is_replaced):
                await self.save_all([(follower, text)])
        return saved

    def tombstone(self, head: Revision) -> Draft:
        return Draft(structs.replace(head.content, updated_at=self.now), deleted=True)

    async def delete_credentials(self, refs: Sequence[str]) -> None:
        """Delete a card's credentials. No other card can refer to them."""
        heads = [head for head in await self.heads(refs) if head.content.kind == "credential"]
        if heads:
            self.require(Right.DELETE, "Deleting a card's secret")
        await self.save_all([(self.tombstone(head), head) for head in heads])

    async def held_credentials(self, *, deleted: bool) -> tuple[str, ...]:
        """The credentials in use by the live cards, or by those in the trash."""
        cards = [
            card for card in await self.unchecked_ledger.holders() if card.stamp.deleted == deleted
        ]
        return tuple(ref for card in cards for ref in card.content.secrets_in_use)

    async def holder_of(self, credential: str) -> Revision | None:
        """Find the live card or note that uses this credential."""
        for card in await self.unchecked_ledger.holders():
            is_visible = self.sees(card.content) and not card.stamp.deleted
            if is_visible and credential in card.content.secrets_in_use:
                return card
        return None

    async def count_as_saved(self, duplicate: Revision) -> None:
        """Note that the caller saved this too, so that undoing its first writer keeps it."""
        await duplicates.record(self.storage, duplicate.stamp, self.caller.author, self.now)

    async def save_all(self, changes: Sequence[tuple[Draft, Revision | None]]) -> list[Revision]:
        """Write each draft after the head beside it. Dates and links are taken as they are."""
        if not changes:
            return []
        if self.unchecked_ledger.max_body is not None:
            raise RuntimeError("An abridged vault would save texts that were cut.")
        drafts = [self._checked(await self._in_place(*each), each[1]) for each in changes]
        saved = await writing.append(self.unchecked_ledger, drafts, self.caller.author, self.now)
        for revision, (_, head) in zip(saved, changes, strict=True):
            if not revision.content.shelf:
                name = "updated" if head and not head.stamp.deleted else "created"
                self.announce("deleted" if revision.stamp.deleted else name, revision)
        return await self.without_outside_ids(saved)

    async def erase(self, which: ColumnElement[bool]) -> int:
        self.require(Right.ALLOW_ALL, "Erasing")
        self.has_erased = True
        return await writing.erase(self.unchecked_ledger, which)

    async def erase_revisions(self, stamps: Iterable[RevisionStamp]) -> int:
        return await self.erase(revisions.c.sequence.in_([stamp.sequence for stamp in stamps]))

    def announce(self, name: str, revision: Revision) -> None:
        self.events.append(AssetEvent(name, revision))

    async def audit(self, action: str, asset: str) -> None:
        """Add an audit entry in the operation's transaction, so it must be `audited` or write."""
        author, sql = self.caller.author, self.storage.sql
        vault = await find_vault(sql, self.storage.vault)
        through = author.connection and f"connection {author.connection}"
        event = Event(
            action,
            author.subject,
            vault=vault.name if vault else None,
            reason=through,
            object=asset,
        )
        await audit.append(sql, self.now, event, self.caller.principal)

    async def placed(self, content: Content) -> Content:
        """Put content under its project's one name, and inside the caller's fence."""
        content = fencing.placed(self.fence, await self.projects.placed(content))
        if self.fence and await self.projects.leads_outside(content.project):
            raise Forbidden(
                "{name} is now another project's alias. Ask the vault's owner for that project.",
                name=content.project,
            )
        return content

    async def check_changeable(self, content: Content) -> None:
        """Refuse a fenced caller's change to what all projects share, or to a record of it."""
        if self.fence and content.shelf:
            holders = await self.heads([content.holder])
            fencing.check_changeable(self.fence, holders[0].content if holders else None)
        else:
            fencing.check_changeable(self.fence, content)

    async def _in_place(self, draft: Draft, head: Revision | None) -> Draft:
        if head:
            await self.check_changeable(head.content)
        content, fence, ledger = await self.placed(draft.content), self.fence, self.unchecked_ledger
        await self.check_changeable(content)
        if fence and head and (stored := await ledger.head(head.stamp.asset)) and stored.content:
            outside = await fencing.ids_outside(fence, ledger, [stored.content])
            content = fencing.with_ids_kept(content, stored.content, outside)
        return replace(draft, content=content)

    async def _newest_inside(
        self, fence: Fence, wanted: Selection, limit: int, before: Place | None
    ) -> tuple[list[Revision], Place | None]:
        """Read on until the page is full, so that neither it nor its cursor shows a gap."""
        place = (before[0], await self.sequence_at(before[1])) if before else None
        page, size = list[Revision](), 0
        while True:
            heads, place = await self.unchecked_ledger.newest(
                wanted,
                ordinary=not self.may(Right.SECRETS),
                before=place,
                limit=_SIFTED_AT_ONCE,
                projects=() if fence.general else fence.projects,
            )
            shown = self.visible(heads, or_deleted=wanted.deleted)
            for head in await self.without_outside_ids(shown):
                if wanted.linked and not head.content.links:
                    continue
                if len(page) == limit or size > PAGE_BYTES:
                    last = page[-1].content
                    time = last.text_time if wanted.by_text_time else last.updated_at
                    return page, (time, self.marker(page[-1].stamp))
                page.append(head)
                size += len(head.content.body)
            if place is None:
                return page, None

    def _checked(self, draft: Draft, head: Revision | None) -> Draft:
        content = draft.content
        if not content.shelf and not self.sees(content):
            raise Forbidden("This caller can write only ordinary memories and cards.")
        check_change(self.caller, head.content if head else content, content)
        if max(len(content.body.encode()), len(draft.data or b"")) > MAX_BODY_BYTES:
            raise TooLarge("A body is at most 16 MiB.")
        if content.data and len(msgspec.json.encode(content.data)) > MAX_DATA_BYTES:
            raise TooLarge("A card's structure is at most 1 MiB.")
        if content.has_bytes and not draft.deleted:
            if draft.data is None or content.body:
                raise Invalid("A {kind} needs a body of bytes.", kind=content.kind)
            if content.kind == "file":
                content = structs.replace(content, size=len(draft.data))
        return replace(draft, content=content, head=head.stamp if head else None)

    async def _check_links(self, added: set[str]) -> None:
        if missing := added - {head.stamp.asset for head in await self.heads(sorted(added))}:
            raise Invalid(
                "A link must name an asset in this vault, and {missing} is none.",
                missing=min(missing),
            )
