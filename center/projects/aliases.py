"""Changes a vault's aliases, and carries them through export and import."""

from collections.abc import Iterable

from msgspec import structs

from center import wire
from center.errors import Conflict, Forbidden, Invalid
from center.projects.names import key_of
from center.projects.registry import Alias, Aliases, record_id
from center.vault.labels import Selection
from center.vault.shelves import Shelf
from center.vault.vault import Vault

MAX_ALIASES = 1000


async def all_aliases(vault: Vault) -> dict[str, Alias]:
    """Give a copy of the aliases, by key, to a caller who may change them."""
    if not vault.sees_everything:
        raise Forbidden("This needs access to the whole vault.")
    return dict(await vault.projects.aliases())


async def store_aliases(vault: Vault, aliases: Iterable[Alias]) -> None:
    new = Aliases(tuple(aliases))
    if len(new.aliases) > MAX_ALIASES:
        raise Invalid("A vault has at most {limit} project aliases.", limit=MAX_ALIASES)
    await Shelf(vault, Aliases, "project aliases").put(new, record_id(vault.storage))
    vault.projects.forget()


async def holds_anything(vault: Vault, project: str) -> bool:
    """Say whether any live asset is stored under this very name."""
    heads, more = await vault.newest(Selection(project=project), 1)
    return bool(heads or more)


async def exported_aliases(vault: Vault) -> Aliases:
    """Fences stay behind, so what only they need does too."""
    held = (await all_aliases(vault)).values()
    return Aliases(tuple(structs.replace(alias, renamed_to="") for alias in held))


async def import_aliases(vault: Vault, data: object, *, dry_run: bool) -> bool:
    """Add the aliases that are new, and say whether any was. The vault's own names are kept."""
    aliases = await all_aliases(vault)
    before, clashes = len(aliases), []
    for alias in wire.convert(data, Aliases).aliases:
        key, project = key_of(alias.name), await vault.projects.resolve(alias.project)
        project = aliases[key_of(project)].project if key_of(project) in aliases else project
        if key in aliases or key == key_of(project):
            continue
        is_project = any(key_of(each.project) == key for each in aliases.values())
        if is_project or await holds_anything(vault, alias.name):
            clashes.append(alias.name)
        else:
            aliases[key] = Alias(alias.name, project)
    if len(aliases) > before and not dry_run:
        await store_aliases(vault, aliases.values())
    if clashes and len(aliases) == before:
        raise Conflict("{name} is a project here, so it is not made an alias.", name=clashes[0])
    return len(aliases) > before
