"""Marks memories as replaced. The mark is a revision, so history, restore and undo reverse it."""

from collections.abc import Collection, Sequence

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
        if 0 < successor.content.expires <= vault.now:
            raise Invalid("A memory that has expired already cannot supersede another.")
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


async def in_their_place(vault: Vault, content: Content, replaced: Sequence[str]) -> Content:
    """Give a new successor their pin too, and their project and type where it names none."""
    olds = [head.content for head in await vault.heads(replaced)]
    projects, types = {old.project for old in olds}, {old.category for old in olds}
    return structs.replace(
        await with_their_pin(vault, content, replaced),
        project=content.project or (projects.pop() if len(projects) == 1 else ""),
        category=content.category or (types.pop() if len(types) == 1 else ""),
    )


async def is_replaced_by_any(vault: Vault, content: Content, others: Sequence[str]) -> bool:
    """Whether one of them is its successor, or that one's, and so on."""
    passed = set[str]()
    while (successor := content.superseded_by) and successor not in passed:
        if successor in others:
            return True
        passed.add(successor)
        content = next((head.content for head in await vault.heads([successor])), content)
    return False


async def release_from(vault: Vault, removed: Collection[str], others: Sequence[str]) -> None:
    """Make those others current again whose successor is among the removed."""
    for head in await vault.heads(others):
        if head.content.superseded_by in removed:
            await vault.save(structs.replace(head.content, superseded_by="", superseded_at=0), head)
