"""The operations that list, alias, rename and merge projects."""

import msgspec

from center.access.rights import Right
from center.errors import Conflict, NotFound
from center.projects import moving
from center.projects.aliases import all_aliases, store_aliases
from center.projects.moving import Move
from center.projects.names import key_of, name_in, without_credentials
from center.projects.registry import Alias, Name
from center.vault.content import Id
from center.vault.operation import Operation
from center.vault.vault import Vault

_MANAGING = Right.READ | Right.WRITE | Right.SECRETS
_LISTED_CHANGES = 50


class Project(msgspec.Struct, frozen=True):
    name: str
    count: int
    aliases: list[str]


class ProjectChange(msgspec.Struct, frozen=True):
    change: str
    """For `project_take_back`."""
    project: str
    to: str
    merged: bool
    count: int
    """How many assets moved."""

    @classmethod
    def of(cls, change: str, move: Move) -> "ProjectChange":
        return cls(change, move.project, move.to, move.merged, move.count)


class Projects(msgspec.Struct, frozen=True):
    projects: list[Project]
    changes: list[ProjectChange]


class ProjectList(Operation[Projects], tag="project_list", frozen=True):
    """List the projects by name, with their aliases and how many ordinary assets each has. A
    caller who sees the whole vault also gets the latest renames and merges, newest first.
    `with_private` also counts what else the caller can list, but no credential that a card holds.
    """

    needs = Right.READ
    with_private: bool = False

    async def run(self, vault: Vault) -> Projects:
        held = await moving.assets_by_project(vault, ordinary=not self.with_private)
        in_cards = set(await vault.held_credentials(deleted=False) if self.with_private else ())
        counts = {name: len(set(ids) - in_cards) for name, ids in held.items()}
        found = {key_of(name): Project(name, count, []) for name, count in counts.items() if count}
        for alias in (await vault.projects.aliases()).values():
            project = found.setdefault(key_of(alias.project), Project(alias.project, 0, []))
            project.aliases.append(alias.name)
        past = await moving.moves(vault).page(latest=True) if vault.sees_everything else []
        changes = [
            ProjectChange.of(each.revision.stamp.asset, each.value)
            for each in reversed(past)
            if not each.value.taken_back
        ]
        return Projects([found[key] for key in sorted(found)], changes[:_LISTED_CHANGES])


class ProjectAlias(Operation[Alias], tag="project_alias", frozen=True):
    """Make a name, a folder or a git URL mean a project, on saving and in every filter."""

    needs = _MANAGING
    spans_projects = True
    in_steps = True
    project: Name
    alias: Name

    async def run(self, vault: Vault) -> Alias:
        held = await moving.assets_by_project(vault)  # First, since it pauses.
        aliases, key = await all_aliases(vault), key_of(self.alias)
        project = await vault.projects.resolve(self.project.strip())
        if key in aliases and key_of(aliases[key].project) == key_of(project):
            return aliases[key]
        if key in aliases:
            taken = aliases[key]
            raise Conflict("{name} already means {other}.", name=taken.name, other=taken.project)
        names = (project, *held)
        if key in map(key_of, (*names, *(each.project for each in aliases.values()))):
            raise Conflict("{name} is a project. Merge it instead.", name=self.alias)
        alias = Alias(without_credentials(self.alias.strip()), project)
        await store_aliases(vault, (*aliases.values(), alias))
        return alias


class ProjectUnalias(Operation[Alias], tag="project_unalias", frozen=True):
    """Remove an alias. A fence that still has it as a project's former name loses that project."""

    needs = _MANAGING
    spans_projects = True
    destructive = True
    alias: Name

    async def run(self, vault: Vault) -> Alias:
        aliases = await all_aliases(vault)
        if not (removed := aliases.pop(key_of(self.alias), None)):
            raise NotFound("There is no such alias.")
        await store_aliases(vault, aliases.values())
        return removed


class ProjectRename(Operation[ProjectChange], tag="project_rename", frozen=True):
    """Give a project a name that is not in use. The old one becomes an alias, and fences follow."""

    needs = _MANAGING
    spans_projects = True
    destructive = True
    in_steps = True
    project: Name
    to: Name

    async def run(self, vault: Vault) -> ProjectChange:
        to = name_in(self.to.strip())
        return ProjectChange.of(*await moving.move(vault, self.project, to, merged=False))


class ProjectMerge(Operation[ProjectChange], tag="project_merge", frozen=True):
    """Move all of a project `into` another, and make its name an alias. Whoever is fenced to the
    other sees what moved. A fence on the first does not follow.
    """

    needs = _MANAGING
    spans_projects = True
    destructive = True
    in_steps = True
    project: Name
    into: Name

    async def run(self, vault: Vault) -> ProjectChange:
        return ProjectChange.of(*await moving.move(vault, self.project, self.into, merged=True))


class ProjectTakeBack(Operation[ProjectChange], tag="project_take_back", frozen=True):
    """Take a rename or a merge back. Edits made since are kept, and a repeat moves nothing."""

    needs = _MANAGING
    spans_projects = True
    destructive = True
    in_steps = True
    change: Id

    async def run(self, vault: Vault) -> ProjectChange:
        return ProjectChange.of(self.change, await moving.take_back(vault, self.change))


OPERATIONS = (
    ProjectList,
    ProjectAlias,
    ProjectUnalias,
    ProjectRename,
    ProjectMerge,
    ProjectTakeBack,
)
