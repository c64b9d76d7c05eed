"""What a fence means for content: what is inside it, where a save goes, and which ids show."""

from collections.abc import Collection, Iterable

from msgspec import structs

from center.access.fence import Fence
from center.errors import Forbidden, Invalid
from center.vault.content import Content
from center.vault.ledger import Ledger

_BATCH = 200


def is_inside(fence: Fence | None, content: Content) -> bool:
    if fence is None:
        return True
    # Without a project of its own, a credential or an archive may be any project's.
    is_part = content.kind == "credential" or content.holder
    return fence.holds(content.project) if is_part else fence.admits(content.project)


def placed(fence: Fence | None, content: Content) -> Content:
    """Put content that is being saved into one of the fence's projects, or refuse it."""
    if fence is None or content.shelf or fence.holds(content.project):
        return content
    own = ", ".join(fence.projects) or "no project"
    if content.project or not fence.projects:
        raise Forbidden("This caller can save only in {projects}.", projects=own)
    if len(fence.projects) > 1:
        raise Invalid("Name the `project` to save in, one of: {projects}.", projects=own)
    return structs.replace(content, project=fence.projects[0])


def check_changeable(fence: Fence | None, content: Content | None) -> None:
    """Refuse a change to what every project shares."""
    if fence and not (content and fence.holds(content.project)):
        raise Forbidden(
            "A caller that is limited to projects cannot change what belongs to no project."
        )


async def ids_outside(fence: Fence, ledger: Ledger, contents: Iterable[Content]) -> set[str]:
    """Find the ids that these refer to outside the fence. One that names nothing counts too."""
    outside = {
        asset
        for content in contents
        for asset in (*content.links, *content.distinct_from, content.superseded_by)
        if asset
    }
    named = sorted(outside)
    for start in range(0, len(named), _BATCH):
        for asset, head in (await ledger.heads(named[start : start + _BATCH])).items():
            if head.content and is_inside(fence, head.content):
                outside.remove(asset)
    return outside


def without_ids(content: Content, outside: Collection[str]) -> Content:
    """Leave those ids out. A memory that one of them superseded reads as expired."""
    if content.superseded_by in outside:
        ended = min(content.superseded_at, content.expires or content.superseded_at)
        content = structs.replace(content, superseded_by="", superseded_at=0, expires=ended)
    return structs.replace(
        content,
        links=tuple(asset for asset in content.links if asset not in outside),
        distinct_from=tuple(asset for asset in content.distinct_from if asset not in outside),
    )


def with_ids_kept(new: Content, stored: Content, outside: Collection[str]) -> Content:
    """Give an edit back what `without_ids` kept from its author, so that nothing is lost."""

    def kept(given: tuple[str, ...], held: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*given, *(asset for asset in held if asset in outside))))

    is_untouched = not new.superseded_by and new.expires == without_ids(stored, outside).expires
    if stored.superseded_by in outside and is_untouched:
        new = structs.replace(
            new,
            superseded_by=stored.superseded_by,
            superseded_at=stored.superseded_at,
            expires=stored.expires,
        )
    return structs.replace(
        new,
        links=kept(new.links, stored.links),
        distinct_from=kept(new.distinct_from, stored.distinct_from),
    )
