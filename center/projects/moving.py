"""Renames and merges projects, and takes that back.

The first step changes the aliases, so that nothing new arrives under the old name. The assets
follow a portion at a time, and the last step records the move.
"""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec import structs

from center.errors import Conflict, NotFound
from center.projects.aliases import all_aliases, store_aliases
from center.projects.names import key_of
from center.projects.registry import Alias
from center.vault.portions import portions, stamps_within
from center.vault.revision_reader import RevisionReader
from center.vault.shelves import Shelf, ShelfRecord
from center.vault.unfinished import UnfinishedLog
from center.vault.vault import Vault
from center.vault.writing import Draft, require_room_to_revise

_PAGE = 500
_CREDIT_BYTES = 200  # A moved revision also names the writer of its text.
_MOVES = ("project_rename", "project_merge", "project_take_back")


class Move(msgspec.Struct, frozen=True):
    """A rename or a merge, with all that taking it back needs."""

    project: str
    to: str
    merged: bool
    count: int
    after: int
    last: int
    """It wrote the vault's revisions that follow `after`, up to this one. Others may have too."""
    replaced: tuple[Alias, ...]
    """The aliases that it changed or removed, as they were."""
    taken_back: bool = False
    spellings: tuple[str, ...] = ()
    """The names that the assets were stored under."""


class _Placing(msgspec.Struct, frozen=True):
    """What is left of a move, or of taking one back, once the aliases have changed."""

    move: Move
    spellings: tuple[str, ...]
    """An asset that is stored under one of these is still to be moved."""
    to: str
    count: int = 0


def moves(vault: Vault) -> Shelf[Move]:
    return Shelf(vault, Move, "project moves")


async def assets_by_project(vault: Vault, *, ordinary: bool = False) -> dict[str, list[str]]:
    """List the ids in each project, under its latest spelling."""
    return await _grouped(vault, await _stored_projects(vault, ordinary=ordinary))


async def _stored_projects(vault: Vault, *, ordinary: bool = False) -> dict[str, str]:
    """Read the name that each live asset is stored under. It pauses, but is current at its end."""
    reader, place, stored = RevisionReader(vault), 0, dict[str, str]()
    while page := await reader.changes(place, _PAGE):
        place = page[-1].stamp.sequence
        for past in page:
            stored.pop(past.stamp.asset, None)
        for head in vault.visible(page):
            if head.content.project and (head.content.is_ordinary or not ordinary):
                stored[head.stamp.asset] = head.content.project
        if place < await vault.storage.sequence():
            await vault.steps.pause()
    return stored


async def _grouped(vault: Vault, stored: dict[str, str]) -> dict[str, list[str]]:
    resolved = {name: await vault.projects.resolve(name) for name in set(stored.values())}
    keys = {name: key_of(project) for name, project in resolved.items()}
    ids, names = defaultdict(list), {}
    for asset, name in stored.items():
        names[keys[name]] = resolved[name]
        ids[keys[name]].append(asset)
    return {names[key]: ids[key] for key in ids}


async def move(vault: Vault, project: str, to: str, *, merged: bool) -> tuple[str, Move]:
    """Move a project's assets and aliases, leave its name as an alias, and record all that."""
    stored = await _stored_projects(vault)
    placing = vault.steps.kept(_Placing) or await _begin_move(vault, stored, project, to, merged)
    ids = [asset for asset, name in stored.items() if name in placing.spellings]
    count = await _place(vault, ids, placing)
    done = structs.replace(placing.move, count=count, last=await vault.storage.sequence())
    return (await moves(vault).put(done)).stamp.asset, done


async def _begin_move(
    vault: Vault, stored: dict[str, str], project: str, to: str, merged: bool
) -> _Placing:
    aliases, held = await all_aliases(vault), await _grouped(vault, stored)
    await _refuse_if_unfinished(vault)
    project = await vault.projects.resolve(project)
    to = await vault.projects.resolve(to) if merged else to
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

    after = await vault.storage.sequence()
    spellings = tuple({stored[asset] for asset in held.get(project, [])} - {to})
    begun = Move(project, to, merged, 0, after, after, replaced, spellings=spellings)
    return _Placing(begun, spellings, to)


async def take_back(vault: Vault, move_id: str) -> Move:
    """Return what a merge moved and is still there, edited or not, or all of a renamed project."""
    found = await _recorded(vault, move_id)
    if found.value.taken_back:
        return structs.replace(found.value, count=0)
    moved, stored = await _moved_by(vault, found.value), await _stored_projects(vault)
    found = await _recorded(vault, move_id)  # Again, since those two pause.
    if (done := found.value).taken_back:
        return structs.replace(done, count=0)
    placing = vault.steps.kept(_Placing) or await _begin_taking_back(vault, stored, found)
    ids = [asset for asset, name in stored.items() if name in placing.spellings]
    if done.merged:
        ids = [asset for asset in ids if asset in moved]
    count = await _place(vault, ids, placing)
    await _place_trashed(vault, sorted(moved), done)
    await moves(vault).put(structs.replace(done, taken_back=True), move_id)
    return structs.replace(done, count=count, taken_back=True)


async def _recorded(vault: Vault, move_id: str) -> ShelfRecord[Move]:
    if not (found := await moves(vault).get(move_id)):
        raise NotFound("There is no such rename or merge.")
    return found


async def _moved_by(vault: Vault, done: Move) -> set[str]:
    """Find the assets that left the project while it was being moved."""
    async with vault.steps.aside():
        stamps = await stamps_within(vault.whole_ledger(), [range(done.after + 1, done.last + 1)])
    before = {stamp.asset: stamp.follows for stamp in reversed(stamps)}
    if len(stamps) == done.count or not done.spellings:
        return set(before)
    # Others wrote between its steps, so each asset's project from before has to decide.
    reader, moved = RevisionReader(vault), set[str]()
    async for portion in portions(vault, list(before)):
        heads = vault.visible((await reader.heads(portion)).values(), or_deleted=True)
        earlier = await reader.chosen(heads, [before[asset] or "" for asset in portion])
        moved |= {
            asset
            for asset, past in earlier.items()
            if not past.content or past.content.project in done.spellings
        }
    return moved


async def _begin_taking_back(
    vault: Vault, stored: dict[str, str], found: ShelfRecord[Move]
) -> _Placing:
    aliases, done = await all_aliases(vault), found.value
    await _refuse_if_unfinished(vault)
    old, new = key_of(done.project), key_of(done.to)
    later = [each.value for each in await moves(vault).page(found.revision.stamp.sequence)]
    if any(not each.taken_back and _builds_on(each, done) for each in later):
        raise Conflict("A later rename or merge builds on this one. Take that back first.")
    held = {key_of(name): ids for name, ids in (await _grouped(vault, stored)).items()}
    is_reused = old in held or (old in aliases and key_of(aliases[old].project) != new)
    if old != new and is_reused and not (done.merged and old in held):
        raise Conflict("{name} has since become another project's name.", name=done.project)

    if not done.merged:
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
    spellings = {stored[asset] for asset in held.get(new, [])} - {done.project}
    return _Placing(done, tuple(spellings), done.project)


async def _refuse_if_unfinished(vault: Vault) -> None:
    """Moves are taken back in the order of their records, so they must not overlap."""
    for record in (await UnfinishedLog(vault).all()).values():
        if record.op in _MOVES:
            begun = msgspec.json.decode(record.state, type=_Placing).move
            raise Conflict(
                "Moving {project} to {to}, or taking that back, is unfinished. "
                "Let it end, or carry it on, first.",
                project=begun.project,
                to=begun.to,
            )


def _builds_on(later: Move, earlier: Move) -> bool:
    """Two merges into one project are independent. Other moves that share a name are not."""
    names = {key_of(earlier.project), key_of(earlier.to)}
    if later.merged and earlier.merged:
        return key_of(later.project) in names
    return bool(names & {key_of(later.project), key_of(later.to)})


async def _place(vault: Vault, ids: Sequence[str], placing: _Placing) -> int:
    """Change nothing but the project: the text keeps its dates and its writer. Give the count."""
    # One that filled the vault halfway could be neither ended nor taken back.
    growth = _CREDIT_BYTES + len(placing.to.encode())
    await require_room_to_revise(vault.whole_ledger(), ids, growth)
    count, total = placing.count, placing.count + len(ids)
    vault.steps.keep(placing)
    vault.steps.reached(count, total)
    async for portion in portions(vault, ids):
        changes = []
        for head in await vault.heads(portion):
            if head.content.project in placing.spellings:
                content = head.credited(structs.replace(head.content, project=placing.to))
                data = await vault.bytes_of(head) if content.has_bytes else None
                changes.append((Draft(content, data=data), head))
        count += len(await vault.save_all(changes))
        vault.steps.keep(structs.replace(placing, count=count))
        vault.steps.reached(count, total)
    return count


async def _place_trashed(vault: Vault, ids: Sequence[str], done: Move) -> None:
    """Return what was deleted since the move, or the other project's trash would show it."""
    async for portion in portions(vault, ids):
        found = await RevisionReader(vault).heads(portion)
        changes = [
            (Draft(structs.replace(head.content, project=done.project), deleted=True), head)
            for head in vault.visible(found.values(), or_deleted=True)
            if head.stamp.deleted and key_of(head.content.project) == key_of(done.to)
        ]
        await vault.save_all(changes)
