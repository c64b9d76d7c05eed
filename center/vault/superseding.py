"""Marks memories as replaced. The mark is a revision, so history, restore and undo reverse it."""

from collections.abc import Sequence

from msgspec import structs

from center.access.rights import Right
from center.errors import Forbidden, Invalid
from center.vault.content import Content
from center.vault.revision import Revision
from center.vault.vault import Vault


async def supersede(vault: Vault, successor: Revision, replaced: Sequence[str]) -> None:
    if replaced:
        vault.require(Right.READ | Right.WRITE, "`supersedes`")
    for asset in dict.fromkeys(replaced):
        if asset == successor.stamp.asset:
            raise Invalid("A memory cannot supersede itself.")
        old = await vault.head(asset)
        if any(each.content.has_bytes or each.content.protected for each in (old, successor)):
            raise Forbidden("Only memories and cards supersede, or are superseded.")
        if old.content.is_ordinary and not successor.content.is_ordinary:
            raise Invalid("What assistants cannot see cannot supersede what they can.")
        if old.content.superseded_by != successor.stamp.asset:
            marked = structs.replace(
                old.content, superseded_by=successor.stamp.asset, superseded_at=vault.now
            )
            await vault.save(marked, old)


async def with_their_pin(vault: Vault, content: Content, replaced: Sequence[str]) -> Content:
    """Pin a successor if it replaces a pinned memory, so that the fact stays in every chat."""
    if replaced and any(head.content.pinned for head in await vault.heads(replaced)):
        return structs.replace(content, pinned=True)
    return content
