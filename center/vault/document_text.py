"""A document is two assets: its file, and a memory with its text that search can find.

The memory's id follows from the file's, so the pair needs no field and outlives an export.
"""

from hashlib import sha256

from msgspec import structs

from center.vault.revision import Revision
from center.vault.writing import Draft

CATEGORY = "document"
"""The type of such a memory. Search gives passages of it."""


def text_id(file: str) -> str:
    return sha256(f"text of {file}".encode()).hexdigest()[:20]


def following(
    text: Revision, before: Revision, after: Revision, *, is_replaced: bool
) -> Draft | None:
    """Draft what a change to a file does to its text, if anything."""
    old, new, content = before.content, after.content, text.content
    went_together = before.stamp.deleted and text.stamp.sequence == before.stamp.sequence + 1
    # One that stays in the trash follows too, or restoring it would show a private file's text.
    is_deleted = after.stamp.deleted or (text.stamp.deleted and not went_together)
    content = structs.replace(
        content,
        title=new.title if content.title == old.title else content.title,
        project=content.project if new.project == old.project else new.project,
        private=content.private if new.private == old.private else new.private,
        # The new file may be the old one with something taken out.
        body="" if is_replaced else content.body,
    )
    if content == text.content and text.stamp.deleted == is_deleted:
        return None
    content = structs.replace(content, updated_at=new.updated_at)
    return Draft(content if is_replaced else text.credited(content), deleted=is_deleted)
