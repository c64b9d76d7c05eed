"""Storing the text of a document: with an import, or for a file that is already in the vault."""

from collections.abc import Sequence

from msgspec import structs

from center.access.rights import Right
from center.errors import Conflict, Invalid
from center.transfer.merging import asset_of, own_head
from center.transfer.record import TEXT_OF, Record
from center.vault.assets import check_generic_write
from center.vault.content import Content, Id
from center.vault.document_text import CATEGORY, following, text_id
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault
from center.vault.writing import Draft


async def admitted(vault: Vault, record: Record, *, make_searchable: bool) -> Record:
    """Check a record that is new to the vault. A stored file gets a text only when asked to."""
    key = record.key or record.former_key or ""
    if not key.startswith(TEXT_OF):
        return record
    # `with_earlier_files` may have found the file under another id, and linked the text to that.
    asset = next(iter(record.links), None) or asset_of(vault, key.removeprefix(TEXT_OF))
    stored = await RevisionReader(vault).head(asset)
    if (file := own_head(vault, stored) if vault.may(Right.SECRETS) else None) and make_searchable:
        private = record.private or file.content.private
        return structs.replace(record, private=private, project=file.content.project)
    if stored:
        raise Conflict(
            "Its file was stored earlier, so its text stays hidden from assistants. To change "
            "that, use Make searchable on the Files page, or import with --make-searchable."
        )
    return record


async def texts_following(
    vault: Vault, records: Sequence[Record], changes: Sequence[tuple[Draft, Revision | None]]
) -> list[tuple[Draft, Revision]]:
    """Draft what an import's changes to files do to the texts that it does not change itself."""
    changed, followers = {head.stamp.asset for _, head in changes if head}, []
    exported = {record.id for record in records}
    for draft, head in changes:
        if not head or head.content.kind != "file" or text_id(head.stamp.asset) in changed:
            continue
        found = await RevisionReader(vault).head(text_id(head.stamp.asset))
        # A file comes with its text, unless it was edited in an export. Then it keeps its time.
        is_edited = (
            head.stamp.asset in exported and draft.content.updated_at <= head.content.updated_at
        )
        is_replaced = is_edited and draft.data != await vault.bytes_of(head)
        # Dated now, the emptied text is newer than the export's, which cannot bring it back.
        time = vault.now if is_replaced else draft.content.updated_at
        after = Revision(head.stamp, structs.replace(draft.content, updated_at=time))
        for text in vault.visible([found] if found else [], or_deleted=True):
            if follower := following(text, head, after, is_replaced=is_replaced):
                followers.append((follower, text))
    return followers


class PutText(Operation[Written], tag="put_text", frozen=True):
    """Keep `text` as the searchable text of the file `asset`: a memory that links to the file, and
    is renamed, moved, hidden, deleted and erased with it. Assistants can read it unless the file
    is private. The same text again writes nothing, and is a `duplicate`.
    """

    needs = Right.READ | Right.WRITE | Right.SECRETS
    destructive = True
    asset: Id
    text: str
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        file = (await vault.head(self.asset, self.expected_revision)).content
        if file.kind != "file":
            raise Invalid("Only a file has a text of its own.")
        own = text_id(self.asset)
        stored, head = await RevisionReader(vault).head(own), None
        if stored and stored.hidden:
            raise Conflict("Its text is in a project that this caller cannot reach.")
        content = Content(
            title=file.title,
            category=CATEGORY,
            tags=file.tags,
            source=file.source,
            project=file.project,
            imported_from=file.imported_from,
            created_at=vault.now,  # Of namesakes, a link means the older: the file.
        )
        if stored:  # An erased one has only its stamp.
            head = Revision(stored.stamp, stored.content or content)
            content = head.content
        check_generic_write(content, content)
        content = structs.replace(
            content,
            body=self.text,
            private=content.private or file.private,
            links=tuple(dict.fromkeys((*content.links, self.asset))),
        )
        if head and not head.stamp.deleted and content == head.content:
            return Written.of(head, duplicate=True)
        content = structs.replace(content.undated(), updated_at=vault.now)
        return Written.of((await vault.save_all([(Draft(content, asset=own), head)]))[0])
