"""One change to many assets, and taking it back.

Each call handles a bounded batch, and says how far it got.
"""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, ClassVar

import msgspec
from msgspec import UNSET, Meta, UnsetType, structs

from center.access.rights import Right
from center.errors import Conflict, Corrupt, Forbidden, Invalid, Malformed, NotFound, TooLarge
from center.history.versions import undelete
from center.store.step_size import PORTION_BYTES
from center.vault.assets import check_generic_write
from center.vault.content import Ids, Line, Lines
from center.vault.operation import Operation
from center.vault.revision import Revision, RevisionStamp
from center.vault.vault import Vault

_MAX_TAGS = 256
_BATCH_NAME = re.compile(r"([0-9]{1,18})-([0-9]{1,5})")

BatchName = Annotated[str, Meta(min_length=1, max_length=32768)]


@dataclass(frozen=True)
class Batch:
    """Consecutive revisions that one call wrote. It has several if others wrote between steps."""

    marker: int
    """Of the first, as `Vault.marker` gives it."""
    count: int

    @classmethod
    def named(cls, name: str) -> "Batch":
        if not (parts := _BATCH_NAME.fullmatch(name)):
            raise Invalid("That does not name a batch of changes.")
        return cls(int(parts[1]), int(parts[2]))

    @classmethod
    def all_named(cls, name: str) -> list["Batch"]:
        return [cls.named(part) for part in name.split(".")]

    @classmethod
    def name_of(cls, vault: Vault, written: Sequence[RevisionStamp]) -> str:
        """Name these revisions, which are in order, for `take_back`."""
        runs = groupby(enumerate(written), lambda each: each[1].sequence - each[0])
        stamps = ([stamp for _, stamp in run] for _, run in runs)
        return ".".join(str(cls(vault.marker(run[0]), len(run))) for run in stamps)

    def __str__(self) -> str:
        return f"{self.marker}-{self.count}"


class Skipped(msgspec.Struct, frozen=True):
    asset: str
    reason: str
    """A message's template, which `parameters` fill."""
    parameters: dict[str, str]


class Progress(msgspec.Struct, frozen=True):
    handled: int
    """How many of `assets` this call got through. Call again with the rest."""
    changed: int
    skipped: list[Skipped]
    batch: str
    """For `take_back`, if anything was changed."""


class _BulkChange(Operation[Progress], frozen=True):
    in_steps = True
    at_once: ClassVar[int] = 50
    assets: Ids

    @abstractmethod
    async def change(self, vault: Vault, head: Revision) -> bool:
        """Change one asset, unless it already is as wanted. A refusal comes before any write."""

    async def run(self, vault: Vault) -> Progress:
        written = list[RevisionStamp]()
        handled, changed, size, skipped = 0, 0, 0, []
        for asset in self.assets[: self.at_once]:
            await vault.steps.pause()
            handled, earlier = handled + 1, len(vault.events)
            try:
                head = await vault.head(asset, or_deleted=True)
                size += len(head.content.body) + head.content.size
                changed += await self.change(vault, head)
            except (NotFound, Forbidden, Invalid, Malformed, Conflict, Corrupt) as refusal:
                parameters = {name: str(value) for name, value in refusal.parameters.items()}
                skipped.append(Skipped(asset, refusal.key, parameters))
            except TooLarge:
                if not written or len(vault.events) > earlier:
                    raise
                # Earlier steps stand, so the caller needs their `batch`. The next call is refused.
                handled -= 1
                break
            written += [event.revision.stamp for event in vault.events[earlier:]]
            if size > PORTION_BYTES:
                break
        return Progress(handled, changed, skipped, Batch.name_of(vault, written))


class EditMany(_BulkChange, tag="edit_many", frozen=True):
    """Add or remove tags, or set `project` or `private`, on the first `handled` of `assets`.
    Call it again with the rest. One that cannot be changed is reported in `skipped`.
    """

    needs = Right.READ | Right.WRITE
    destructive = True
    add_tags: Lines = ()
    remove_tags: Lines = ()
    project: Line | UnsetType = UNSET
    private: bool | UnsetType = UNSET

    async def change(self, vault: Vault, head: Revision) -> bool:
        if head.stamp.deleted:
            raise Conflict("It is in the trash.")
        before = head.content
        after = structs.replace(
            before,
            tags=self._retagged(before.tags),
            project=before.project if self.project is UNSET else self.project,
            private=before.private if self.private is UNSET else self.private,
        )
        if after == before or await vault.placed(after) == before:
            return False
        check_generic_write(before, after)
        await vault.save(after, head)
        return True

    def _retagged(self, tags: Sequence[str]) -> tuple[str, ...]:
        """Tags compare without their case, as filters do."""
        unwanted = {tag.casefold() for tag in self.remove_tags}
        kept = [tag for tag in tags if tag.casefold() not in unwanted]
        for tag in self.add_tags:
            if tag.casefold() not in map(str.casefold, kept):
                kept.append(tag)
        if len(kept) > max(_MAX_TAGS, len(tags)):
            raise Invalid("An asset has at most {count} tags.", count=_MAX_TAGS)
        return tuple(kept)


class DeleteMany(_BulkChange, tag="delete_many", frozen=True):
    """Delete the first `handled` of `assets`, a card with its credentials. Call it again with the
    rest. One that cannot be deleted is reported in `skipped`.
    """

    needs = Right.READ | Right.DELETE
    destructive = True

    async def change(self, vault: Vault, head: Revision) -> bool:
        if head.stamp.deleted:
            return False
        await vault.delete(head)
        await vault.delete_credentials(head.content.secret_refs)
        return True


class RestoreMany(_BulkChange, tag="restore_many", frozen=True):
    """Bring the first `handled` of `assets` back from the trash, as they were when they were
    deleted, a card with its credentials. Call it again with the rest.
    """

    needs = Right.READ | Right.WRITE
    at_once = 25

    async def change(self, vault: Vault, head: Revision) -> bool:
        if not head.stamp.deleted:
            return False
        await undelete(vault, head)
        return True
