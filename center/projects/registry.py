"""A vault's aliases, and the project that a name, a path or a git URL means.

They are one encrypted record, so that a save reads them with one query. `Vault` uses this module,
so it only reads: `center.projects.aliases` writes the record.
"""

from collections.abc import Callable, Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, structs

from center import wire
from center.projects.names import key_of, name_in, place_key, steps_of
from center.vault.content import Content, Line
from center.vault.ledger import Ledger
from center.vault.revision import damaged
from center.vault.storage import VaultStorage

Name = Annotated[Line, Meta(pattern=r"\S")]


class Alias(msgspec.Struct, frozen=True, omit_defaults=True):
    name: Name
    project: Name
    renamed_to: Line = ""
    """What renames alone, without any merge, have made of the project that had this name."""


class Aliases(msgspec.Struct, frozen=True):
    aliases: tuple[Alias, ...] = ()


def record_id(storage: VaultStorage) -> str:
    return storage.keys.fingerprint(b"project aliases")[:10].hex()


async def stored_aliases(storage: VaultStorage) -> dict[str, Alias]:
    """Read every alias by its key, whoever is asking."""
    head = await Ledger(storage.sql, storage.vault, storage.keys).head(record_id(storage))
    if head and head.damaged:
        raise damaged(head.stamp.asset)
    if not (head and head.content and head.content.shelf) or head.stamp.deleted:
        return {}
    return {key_of(each.name): each for each in wire.convert(head.content.data, Aliases).aliases}


async def renamed(storage: VaultStorage, names: Iterable[str]) -> tuple[str, ...]:
    """Give each project's name of today. Merges are not followed, or a fence would widen."""
    aliases = await stored_aliases(storage)
    found = ((name, aliases.get(key_of(name))) for name in names)
    return tuple((alias and alias.renamed_to) or name for name, alias in found)


class ProjectNames:
    """Resolves names for one caller, to whom an alias of a hidden project does not exist."""

    def __init__(self, storage: VaultStorage, sees: Callable[[Content], bool]) -> None:
        self._storage = storage
        self._sees = sees
        self._aliases: dict[str, Alias] | None = None
        self._hidden: set[str] = set()

    async def aliases(self) -> dict[str, Alias]:
        if self._aliases is None:
            stored = await stored_aliases(self._storage)
            self._aliases = {
                key: each
                for key, each in stored.items()
                if self._sees(Content(project=each.project))
            }
            self._hidden = stored.keys() - self._aliases.keys()
        return self._aliases

    async def leads_outside(self, name: str) -> bool:
        """Say whether others would find what is saved under this name in a hidden project."""
        await self.aliases()
        return key_of(name) in self._hidden

    def forget(self) -> None:
        """Read the aliases again when next asked, since they have changed."""
        self._aliases = None

    async def resolve(self, given: str) -> str:
        """Name the project. An alias that is a folder covers the folders inside it."""
        if not given:
            return given
        aliases, steps, name = await self.aliases(), steps_of(given), name_in(given)
        places = (place_key(steps[:depth]) for depth in range(len(steps), 0, -1))
        found = (aliases[key].project for key in (*places, key_of(name)) if key in aliases)
        return next(found, name)

    async def placed(self, content: Content) -> Content:
        """Put content under its project's one name."""
        project = await self.resolve(content.project)
        return content if project == content.project else structs.replace(content, project=project)

    async def spellings(self, given: str, stored: Iterable[str]) -> tuple[str, ...]:
        """List the names that a project's assets may be stored under, its own first.

        Earlier releases stored a path as it was given, and the trash keeps former names.
        """
        project = await self.resolve(given)
        known = (given, *stored, *(alias.name for alias in (await self.aliases()).values()))
        same = [name for name in known if key_of(await self.resolve(name)) == key_of(project)]
        return tuple(dict.fromkeys((project, *same)))
