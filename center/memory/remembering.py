"""An assistant's save, as one operation."""

import msgspec
from msgspec import structs

from center.access.rights import Right
from center.projects.names import close_to, key_of
from center.search.index_view import IndexView
from center.search.operations import project_counts
from center.vault.assets import Asset, check_generic_write
from center.vault.content import Content, Fields, Supersedes
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.superseding import supersede, with_their_pin
from center.vault.vault import Vault

_SIMILAR = 3


class Remembered(msgspec.Struct, frozen=True):
    memory: Asset
    duplicate: bool = False
    similar: list[Asset] = []
    """Current memories that it may replace, the likeliest first."""
    close_projects: list[str] = []
    """If it is the first of its project: existing ones that may have been meant."""


class Remember(Operation[Remembered], tag="remember", frozen=True):
    """Save a memory, and mark those that it `supersedes` as outdated. With read, the reply lists
    `similar` ones that it may replace, and a text that the vault holds already is not saved twice:
    that memory gains the new tags, files, pin, type and dates.
    """

    needs = Right.WRITE
    content: Fields
    supersedes: Supersedes = ()

    async def run(self, vault: Vault) -> Remembered:
        content, data = self.content.over(Content())
        content = await with_their_pin(vault, content, self.supersedes)
        check_generic_write(Content(), content)
        # A caller that cannot read must not learn what the vault holds by guessing at it.
        may_compare = vault.may(Right.READ) and not content.has_bytes
        duplicate = await vault.find_duplicate(content) if may_compare else None
        if duplicate:
            saved = await _merged_into(vault, duplicate, content)
        else:
            saved = await vault.save(content, data=data)
        await supersede(vault, saved, [old for old in self.supersedes if old != saved.stamp.asset])
        return Remembered(Asset.of(saved), duplicate=bool(duplicate))

    async def after_commit(self, vault: Vault, result: Remembered) -> Remembered:
        if not (vault.may(Right.READ) and result.memory.is_ordinary):
            return result
        index = await IndexView.open(vault)
        similar = await index.similar(result.memory.id, result.memory, _SIMILAR)
        return structs.replace(
            result,
            similar=[Asset.of(head) for head, _ in similar],
            close_projects=[] if result.duplicate else await _close(vault, index, result.memory),
        )


async def _close(vault: Vault, index: IndexView, memory: Asset) -> list[str]:
    counts = await project_counts(vault, index) if memory.project else {}
    if any(key_of(name) == key_of(memory.project) and n > 1 for name, n in counts.items()):
        return []
    return close_to(memory.project, counts)[:_SIMILAR]


async def _merged_into(vault: Vault, head: Revision, new: Content) -> Revision:
    old = head.content
    known = {tag.casefold() for tag in old.tags}
    merged = structs.replace(
        old,
        tags=(*old.tags, *(tag for tag in new.tags if tag.casefold() not in known))[:256],
        files=tuple(dict.fromkeys((*old.files, *new.files)))[:256],
        pinned=old.pinned or new.pinned,
        category=new.category or old.category,
        date=new.date or old.date,
        expires=new.expires or old.expires,
    )
    if merged != old:
        return await vault.save(merged, head)
    await vault.count_as_saved(head)
    return head
