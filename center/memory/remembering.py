"""An assistant's save, as one operation."""

import msgspec
from msgspec import structs

from center.access.rights import Right
from center.projects.names import close_to_new
from center.search.index_view import IndexView
from center.search.operations import project_counts
from center.search.rivals import Claim
from center.vault.assets import Asset, check_generic_write
from center.vault.content import Content, Fields, Supersedes
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.superseding import in_their_place, supersede
from center.vault.vault import Vault
from center.vault.writing import Draft

_SIMILAR = 3


class Remembered(msgspec.Struct, frozen=True):
    memory: Asset
    duplicate: bool = False
    similar: list[Asset] = []
    """Current memories that it may replace, the likeliest first. A huge one has only its start."""
    is_contested: bool = False
    """It is a duplicate, and the likeliest of those was written after it. See `restate`."""
    close_projects: list[str] = []
    """If it is the first of its project: existing ones that may have been meant."""


class Remember(Operation[Remembered], tag="remember", frozen=True):
    """Save a memory, and mark those that it `supersedes` as outdated. With read, the reply lists
    `similar` ones that it may replace, and a text that the vault holds already is not saved twice:
    that memory gains the new tags, files, pin, type and dates. With `restate`, its text also
    counts as written now.
    """

    needs = Right.WRITE
    content: Fields
    supersedes: Supersedes = ()
    restate: bool = False

    async def run(self, vault: Vault) -> Remembered:
        content, data = self.content.over(Content())
        content = await in_their_place(vault, content, self.supersedes)
        check_generic_write(Content(), content)
        # A caller that cannot read must not learn what the vault holds by guessing at it.
        may_compare = vault.may(Right.READ) and not content.has_bytes
        duplicate = await vault.find_duplicate(content) if may_compare else None
        if duplicate:
            saved = await _merged_into(vault, duplicate, content)
            if self.restate:
                anew = structs.replace(saved.content.undated(), updated_at=vault.now)
                [saved] = await vault.save_all([(Draft(anew), saved)])
        else:
            saved = await vault.save(content, data=data)
        await supersede(vault, saved, [old for old in self.supersedes if old != saved.stamp.asset])
        return Remembered(Asset.of(saved), duplicate=bool(duplicate))

    async def after_commit(self, vault: Vault, result: Remembered) -> Remembered:
        if not (vault.may(Right.READ) and result.memory.is_ordinary):
            return result
        if not (index := await IndexView.open_if_quick(vault)):
            return result
        similar = await index.similar(result.memory.id, result.memory, _SIMILAR)
        own = await index.heads([result.memory.id]) if result.duplicate and similar else {}
        project = "" if result.duplicate else result.memory.project
        counts = await project_counts(vault, index) if project else {}
        return structs.replace(
            result,
            similar=[Asset.of(head) for head, _ in similar],
            is_contested=any(
                Claim(h, None).order < Claim(similar[0][0], None).order for h in own.values()
            ),
            close_projects=close_to_new(project, counts),
        )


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
