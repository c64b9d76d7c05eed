"""Renames and merges projects, and takes that back."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

import msgspec
from msgspec import structs

from center.errors import Conflict, NotFound
from center.projects.aliases import all_aliases, store_aliases
from center.projects.names import key_of
from center.projects.registry import Alias
from center.store.tables import revisions
from center.vault.revision import Revision
from center.vault.revision_reader import RevisionReader
from center.vault.shelves import Shelf
from center.vault.vault import Vault
from center.vault.writing import Draft

_PAGE = 500


class Move(msgspec.Struct, frozen=True):
    """A rename or a merge, with all that taking it back needs."""

    project: str
    to: str
    merged: bool
    count: int
    after: int
    last: int
    """It wrote the vault's revisions that follow `after`, up to this one."""
    replaced: tuple[Alias, ...]
    """The aliases that it changed or removed, as they were."""
    taken_back: bool = False


def moves(vault: Vault) -> Shelf[Move]:
    return Shelf(vault, Move, "project moves")


async def live_heads(vault: Vault) -> AsyncIterator[Revision]:
    """Read every asset that the caller sees and that has a project."""
    reader, place = RevisionReader(vault), 0
    while page := await reader.changes(place, _PAGE):
        place = page[-1].stamp.sequence
        for head in vault.visible(page):
            if head.content.project:
                yield head


async def assets_by_project(vault: Vault, *, ordinary: bool = False) -> dict[str, list[str]]:
    """List the ids in each project, under its latest spelling."""
    ids, names = defaultdict(list), {}
    async for head in live_heads(vault):
        if ordinary and not head.content.is_ordinary:
            continue
        name = await vault.projects.resolve(head.content.project)
        names[key_of(name)] = name
        ids[key_of(name)].append(head.stamp.asset)
    return {names[key]: ids[key] for key in ids}


async def move(vault: Vault, project: str, to: str, *, merged: bool) -> tuple[str, Move]:
    """Move a project's assets and aliases, leave its name as an alias, and record all that."""
    aliases = await all_aliases(vault)
    held = await assets_by_project(vault)
    names = {key_of(name): name for name in (*(a.project for a in aliases.values()), *held)}
    old, new = key_of(project), key_of(to)
    for name in (project, to) if merged else (project,):
        if key_of(name) not in names:
            raise NotFound("There is no project named {name}.", name=name)
    project, to = names[old], names[new] if merged else to
    if project == to:
        raise Conflict("{name} is that project's name already.", name=to)
    owner = key_of(aliases[new].project) if new in aliases else new
    if not merged and owner != old and owner in names:
        raise Conflict("{name} is another project's name. Merge the two instead.", name=to)

    replaced = tuple(alias for alias in aliases.values() if key_of(alias.project) == old)
    for alias in replaced:
        follows = not merged and key_of(alias.renamed_to) == old
        aliases[key_of(alias.name)] = Alias(alias.name, to, to if follows else alias.renamed_to)
    aliases[old] = Alias(project, to, "" if merged else to)
    aliases.pop(new, None)
    await store_aliases(vault, aliases.values())

    after, ids = await vault.storage.sequence(), held.get(project, [])
    await _place(vault, ids, to)
    done = Move(project, to, merged, len(ids), after, await vault.storage.sequence(), replaced)
    return (await moves(vault).put(done)).stamp.asset, done


async def take_back(vault: Vault, move_id: str) -> Move:
    """Return what a merge moved and is still there, edited or not, or all of a renamed project."""
    aliases = await all_aliases(vault)
    if not (found := await moves(vault).get(move_id)):
        raise NotFound("There is no such rename or merge.")
    done = found.value
    if done.taken_back:
        return structs.replace(done, count=0)
    old, new = key_of(done.project), key_of(done.to)
    later = [each.value for each in await moves(vault).page(found.revision.stamp.sequence)]
    if any(not each.taken_back and _builds_on(each, done) for each in later):
        raise Conflict("A later rename or merge builds on this one. Take that back first.")
    held = {key_of(name): ids for name, ids in (await assets_by_project(vault)).items()}
    is_reused = old in held or (old in aliases and key_of(aliases[old].project) != new)
    if old != new and is_reused and not (done.merged and old in held):
        raise Conflict("{name} has since become another project's name.", name=done.project)

    ids = held.get(new, [])
    span = revisions.c.sequence.between(done.after + 1, done.last)
    moved = {stamp.asset for stamp in await vault.whole_ledger().stamps(span)}
    if done.merged:
        ids = [asset for asset in ids if asset in moved]
    else:
        for key, alias in aliases.items():
            if key_of(alias.project) == new:
                aliases[key] = structs.replace(alias, project=done.project)
        # Assistants may have learnt the new name. A fence on it must not keep the project.
        aliases[new] = Alias(done.to, done.project)
    for alias in done.replaced:
        if (now := aliases.get(key_of(alias.name))) and key_of(now.project) in (old, new):
            aliases[key_of(alias.name)] = alias
    aliases.pop(old, None)
    await store_aliases(vault, aliases.values())
    await _place(vault, ids, done.project)
    await _place_trashed(vault, sorted(moved), done)
    await moves(vault).put(structs.replace(done, taken_back=True), move_id)
    return structs.replace(done, count=len(ids), taken_back=True)


def _builds_on(later: Move, earlier: Move) -> bool:
    """Two merges into one project are independent. Other moves that share a name are not."""
    names = {key_of(earlier.project), key_of(earlier.to)}
    if later.merged and earlier.merged:
        return key_of(later.project) in names
    return bool(names & {key_of(later.project), key_of(later.to)})


async def _place(vault: Vault, ids: Sequence[str], project: str) -> None:
    """Change nothing but the project: the text keeps its dates and its writer."""
    for start in range(0, len(ids), _PAGE):
        changes = []
        for head in await vault.heads(ids[start : start + _PAGE]):
            content = head.credited(structs.replace(head.content, project=project))
            if content.has_bytes:  # A batch of files would not fit in memory.
                await vault.save_all([(Draft(content, data=await vault.bytes_of(head)), head)])
            else:
                changes.append((Draft(content), head))
        await vault.save_all(changes)


async def _place_trashed(vault: Vault, ids: Sequence[str], done: Move) -> None:
    """Return what was deleted since the move, or the other project's trash would show it."""
    for start in range(0, len(ids), _PAGE):
        found = await RevisionReader(vault).heads(ids[start : start + _PAGE])
        changes = [
            (Draft(structs.replace(head.content, project=done.project), deleted=True), head)
            for head in vault.visible(found.values(), or_deleted=True)
            if head.stamp.deleted and key_of(head.content.project) == key_of(done.to)
        ]
        await vault.save_all(changes)
