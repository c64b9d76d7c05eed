"""`export` and `import`."""

import base64
from collections import Counter
from dataclasses import replace
from typing import Annotated

import msgspec
from msgspec import Meta, structs

from center.access.caller import Author
from center.access.fence import Fence, covers
from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, Malformed, NotFound, TooLarge
from center.history.bulk import Batch
from center.messages import message_key
from center.projects.aliases import exported_aliases
from center.projects.registry import record_id
from center.transfer.documents import PutText, admitted, texts_following
from center.transfer.fenced_ids import with_own_ids
from center.transfer.former_keys import with_keys_in_use
from center.transfer.loose_files import with_earlier_files
from center.transfer.merging import asset_of, merged, own_head
from center.transfer.origins import ImportSources
from center.transfer.parts import import_part, list_archive, part_of
from center.transfer.record import CONTENT_FIELDS, MAX_BATCH, TEXT_OF, Outcome, Record
from center.vault.content import Content, Line
from center.vault.document_text import CATEGORY
from center.vault.listing import PageSize
from center.vault.operation import Operation
from center.vault.portions import portions
from center.vault.protection import check_change
from center.vault.revision import Revision, RevisionStamp, StoredRevision
from center.vault.revision_reader import RevisionReader
from center.vault.vault import MAX_BYTES_AT_ONCE, Vault
from center.vault.writing import Draft

STAYS_BEHIND = message_key("History, hooks, chats and credentials stay behind.")
_PAGE_BYTES = 4 * 1024 * 1024
_REFUSALS = (Conflict, Forbidden, Invalid, Malformed, NotFound, TooLarge)
_CLAIMED = " (imported)"


class View(msgspec.Struct, frozen=True):
    """Which vault an export is of, and how much of it the caller sees."""

    vault: str
    """Tells it from every other vault, on any server."""
    private: bool
    fence: Fence | None

    def covers(self, other: "View") -> bool:
        return self.private >= other.private and covers(self.fence, other.fence)


class Exported(msgspec.Struct, frozen=True):
    records: list[Record]
    next: str | None
    left_behind: dict[str, int]
    """How many credentials, profiles and damaged assets this page passed over."""
    note: str
    view: View | None = None


class Export(Operation[Exported], tag="export", frozen=True):
    """Read the vault's current content as records for `import`. Pass `next` as `cursor` until it
    is null; a page may be empty. History, hooks, chats and credentials stay behind. `origins` adds
    each record's `written_by` and `imported_from`.
    """

    needs = Right.READ
    limit: PageSize = 1000
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{1,18}$")] | None = None
    origins: bool = False

    async def run(self, vault: Vault) -> Exported:
        cursor, size = int(self.cursor or 0), 0
        place = await vault.sequence_at(cursor)
        records, left = list[Record](), Counter[str]()
        reader = RevisionReader(vault)
        for past in await reader.changes(place, self.limit):
            if record := await _exported(vault, past):
                size += len(record.body)
                if records and size > _PAGE_BYTES:
                    break
                records.append(record if self.origins else record.without_origins())
            elif vault.may(Right.SECRETS) and (what := _left_behind(past)):
                left[what] += 1
            place, cursor = past.stamp.sequence, vault.marker(past.stamp)
        has_more = bool(await reader.changes(place, 1))
        name = vault.storage.keys.fingerprint(b"exported vault").hex()
        view = View(name, vault.may(Right.SECRETS), vault.fence)
        return Exported(records, str(cursor) if has_more else None, dict(left), STAYS_BEHIND, view)


def _left_behind(past: StoredRevision) -> str | None:
    if past.stamp.deleted or past.hidden:
        return None
    if not past.content:
        return "damaged"
    if past.content.protected:
        return "profiles"
    return "credentials" if past.content.kind == "credential" else None


async def _exported(vault: Vault, past: StoredRevision) -> Record | None:
    content = past.content
    if not content or past.stamp.deleted or _left_behind(past):
        return None
    head = Revision(past.stamp, content)
    if content.shelf:
        return await _exported_part(vault, head)
    record = record_of(past.stamp.asset, content)
    if content.kind == "file":
        body = base64.urlsafe_b64encode(await vault.bytes_of(head)).decode()
        record = structs.replace(record, body=body)
    return structs.replace(
        record, written_by=_name_of(head.writer), imported_from=content.imported_from
    )


def _name_of(writer: Author) -> str:
    return (writer.client or writer.subject).removesuffix(_CLAIMED)[:1024]


def record_of(asset: str, content: Content) -> Record:
    """Give content as an export does, but for a file's bytes and the origins."""
    fields = {name: getattr(content, name) for name in CONTENT_FIELDS}
    if content.secret_refs:
        fields["private"] = True  # Its references hid it from assistants, and they stay behind.
    if "secrets" in content.data:
        fields["data"] = content.data | {"secrets": {}} if content.form else {}
    return Record(asset, **fields)


async def _exported_part(vault: Vault, head: Revision) -> Record | None:
    content = head.content
    if head.stamp.asset == record_id(vault.storage) and vault.sees_everything:
        data = msgspec.to_builtins(await exported_aliases(vault))
        return Record(head.stamp.asset, part="aliases", data=data)
    holders = await vault.heads([content.holder]) if content.holder else []
    if content.holder and not holders:
        return None
    if not (part := await part_of(vault, head, holders[0] if holders else None)):
        return None
    return Record(
        head.stamp.asset,
        part=part,
        holder=content.holder,
        data=content.data,
        updated_at=content.updated_at,
    )


class Imported(msgspec.Struct, frozen=True, omit_defaults=True):
    outcomes: list[Outcome]
    """One for each record, in order."""
    batch: str = ""
    """The assets that were written, for `take_back`."""


class Import(Operation[Imported], tag="import", frozen=True):
    """Add or revise up to 1000 records, keeping their dates and links. It commits in steps: if it
    is interrupted, send it again.
    A record that was imported before and has not changed is left alone, and one that cannot be
    taken is skipped with the reason. `project` and `private` apply to every record. `source`
    is the name that `import_sources` lists the new ones under, unless a record names its own.
    The key `text-of:KEY` is for the text of the file KEY: if that is stored already, a new text
    needs `make_searchable`.
    """

    needs = Right.READ | Right.WRITE
    destructive = True
    in_steps = True
    records: Annotated[tuple[Record, ...], Meta(max_length=MAX_BATCH)]
    dry_run: bool = False
    project: Line = ""
    private: bool = False
    source: Line = ""
    make_searchable: bool = False

    async def run(self, vault: Vault) -> Imported:
        if any(bool(record.id) == bool(record.key) for record in self.records):
            raise Invalid("Each record needs either an `id` or a `key`.")
        if self.private:
            vault.require(Right.SECRETS, "Importing as private")
        records = await with_keys_in_use(vault, self.records)
        records = await with_earlier_files(vault, records)
        if vault.fence:
            records = await with_own_ids(vault, records)
        return await structs.replace(self, records=records)._apply(vault)

    async def _apply(self, vault: Vault) -> Imported:
        outcomes, numbers, written = dict[int, Outcome](), dict[str, int](), list[RevisionStamp]()
        for number, record in enumerate(self.records):
            asset = record.id or asset_of(vault, record.key or "")
            if not record.part and numbers.setdefault(asset, number) != number:
                outcomes[number] = Outcome("skipped", why=message_key("It is in the batch twice."))
        records = {asset: self.records[number] for asset, number in numbers.items()}
        sizes = {asset: len(msgspec.json.encode(record)) for asset, record in records.items()}
        ordered = sorted(records, key=lambda asset: _rank(records[asset]))
        async for portion in portions(vault, ordered, sizes):
            planned, changes = await self._plan(vault, {asset: records[asset] for asset in portion})
            outcomes |= {numbers[asset]: outcome for asset, outcome in planned.items()}
            written += [] if self.dry_run else await self._write(vault, changes, written)
        for number, record in enumerate(self.records):
            if record.part:
                await vault.steps.pause()
                try:
                    outcomes[number] = await import_part(vault, record, dry_run=self.dry_run)
                except _REFUSALS as error:
                    outcomes[number] = Outcome("skipped", why=str(error))
        in_order = [outcomes[number] for number in range(len(self.records))]
        return Imported(in_order, Batch.name_of(vault, written))

    async def _write(
        self,
        vault: Vault,
        changes: list[tuple[Draft, Revision | None]],
        earlier: list[RevisionStamp],
    ) -> list[RevisionStamp]:
        followers = await texts_following(vault, self.records, changes)
        imported = {stamp.asset for stamp in earlier}
        changes += [each for each in followers if each[1].stamp.asset not in imported]
        written = await vault.save_all(changes)
        for saved, (_, head) in zip(written, changes, strict=True):
            if saved.content.holder and not head:
                await list_archive(vault, saved)
        return [saved.stamp for saved in written]

    async def _plan(
        self, vault: Vault, records: dict[str, Record]
    ) -> tuple[dict[str, Outcome], list[tuple[Draft, Revision | None]]]:
        found = await RevisionReader(vault).heads(list(records), MAX_BYTES_AT_ONCE)
        outcomes, changes = {}, []
        for asset, record in records.items():
            try:
                head = own_head(vault, found.get(asset))
                if head is None:
                    record = await admitted(vault, record, make_searchable=self.make_searchable)
                draft = await merged(vault, record.without_origins(), asset, head)
                draft = draft and _with_origins(draft, record, head, vault.caller.author)
                draft = await self._flagged(vault, draft, head)
            except _REFUSALS as error:
                outcomes[asset] = Outcome("skipped", why=str(error))
                continue
            if draft:
                changes.append((draft, head))
                outcomes[asset] = Outcome("revised" if head else "added", asset)
            else:
                outcomes[asset] = Outcome("unchanged", asset)
        return outcomes, changes

    async def _flagged(
        self, vault: Vault, draft: Draft | None, head: Revision | None
    ) -> Draft | None:
        """Apply `project` and `private`, also to earlier imports, keeping edits made since."""
        current = draft or head
        if current is None:
            return None
        content = structs.replace(
            current.content,
            project=await vault.projects.resolve(self.project or current.content.project),
            private=self.private or current.content.private,
        )
        if vault.fence and (draft or content != current.content):
            content = await vault.placed(content)
            await vault.check_changeable(head.content if head else content)
        if not vault.sees(content):
            raise Forbidden("This caller can write only ordinary memories and cards.")
        check_change(vault.caller, head.content if head else content, content)
        if not draft and (head is None or content == head.content):
            return None
        if head and content.body and content.body == head.content.body:
            content = head.credited(content)
        if draft:
            source = content.imported_from or self.source
            return replace(draft, content=structs.replace(content, imported_from=source))
        data = await vault.bytes_of(head) if head and content.has_bytes else None
        return Draft(content, data=data)


def _rank(record: Record) -> int:
    """A text goes before its file, or that would count as stored earlier. Archives go last."""
    if record.category == CATEGORY or (record.key or record.former_key or "").startswith(TEXT_OF):
        return 0
    return 2 if record.holder else 1


def _with_origins(draft: Draft, record: Record, head: Revision | None, importer: Author) -> Draft:
    """Keep the source's name, and the writer's as a mere label: the importer answers for it."""
    content = draft.content
    content = structs.replace(content, imported_from=content.imported_from or record.imported_from)
    # Other text without a later time was edited in the export, and so not by its writer.
    is_edited = head and (record.updated_at or 0) <= head.content.updated_at
    if record.written_by not in ("", _name_of(importer)) and not is_edited:
        claimed = structs.replace(importer, client=record.written_by + _CLAIMED)
        content = structs.replace(content, written_by=claimed)
    return replace(draft, content=content)


OPERATIONS = (Export, Import, ImportSources, PutText)
