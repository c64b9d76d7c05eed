"""Reverting many assets at once: all that a writer did, or all that an undo did."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from center.access.rights import Right
from center.errors import Corrupt, Forbidden, Malformed
from center.history.lineage import Lineage
from center.history.undo_log import UndoLog
from center.history.versions import changes_nothing, restored
from center.messages import message_key
from center.store.tables import duplicate_saves
from center.vault import duplicates
from center.vault.content import Content
from center.vault.duplicates import DuplicateSave
from center.vault.portions import portions
from center.vault.protection import check_change
from center.vault.revision import Revision, RevisionStamp, StoredRevision
from center.vault.revision_reader import RevisionReader
from center.vault.type_usage import is_type_in_use
from center.vault.vault import Vault
from center.vault.writing import Draft

_CHANGES_AT_ONCE = 200
_EXCERPT = 300
_RECORD = message_key("A card type, or a persona's record")
_CHANGED_SINCE = message_key("Someone else changed it afterwards.")


class Outcome(msgspec.Struct, frozen=True):
    asset: str
    title: str
    """For one that is restored, of the version that returns."""
    action: str
    """For one that is reverted: deleted or restored. For one that is left alone: why."""
    before: str = ""
    after: str = ""
    """How an ordinary asset's text starts, before and after. Empty while it is deleted."""
    was_deleted: bool = False


class Undone(msgspec.Struct):
    dry_run: bool
    reverted: list[Outcome] = []
    conflicts: list[Outcome] = []
    kept: list[Outcome] = []
    """These read the same without the writer's part in them, which is taken back too."""
    sequence: int = 0
    """The vault's state before this ran. Pass a dry run's as `until`."""
    undo: str | None = None
    """For `redo`, if anything was changed."""


class _LeftAlone(Exception):
    """Says why an asset is not reverted."""


@dataclass(frozen=True)
class _Goal:
    revision: str | None
    """The revision to bring back. None deletes the asset, which had none before."""


class Reversal:
    """Takes each asset back to the last write that is not among `written`."""

    def __init__(
        self,
        vault: Vault,
        written: Sequence[RevisionStamp],
        report: Undone,
        repeated: Sequence[DuplicateSave] = (),
        until: int | None = None,
        writers: Sequence[str] = (),
        finished: Collection[str] = (),
    ) -> None:
        """`repeated` are the writer's duplicate saves. What changed after `until` is left.

        The undo log names the `writers`. An interrupted run has reverted the `finished` assets.
        """
        self.report = report
        self.undo = vault.steps.kept(str)
        """Its id in the undo log, once it has changed anything."""
        self._writers = writers
        self._finished = finished
        self.seen: dict[str, RevisionStamp] = {}
        """The heads that the caller could see, as they were before."""
        self._vault = vault
        self._reader = RevisionReader(vault)
        self._until = until
        self._theirs = {stamp.id for stamp in written}
        self._repeated = {save.id for save in repeated}
        self._repeated_assets = {save.asset for save in repeated}
        self._assets = [*dict.fromkeys([s.asset for s in written] + [s.asset for s in repeated])]
        self._credentials_in_use: set[str] = set()
        self._deleted: set[str] = set()
        self._saved_by_others: set[str] = set()

    async def run(self) -> None:
        vault, done = self._vault, 0
        async with vault.steps.aside():
            self._undos = UndoLog(vault)
            self._known = await vault.storage.sequence()
            await self._undos.catch_up()
            # Credentials and types come last, when it is known which cards stay and still use them.
            ordered = await self._reader.cards_first(self._assets)
        async for portion in portions(vault, ordered):
            await self._catch_up()
            counted = self._count()
            await self._revert(portion)
            done += len(portion)
            if not self.report.dry_run:
                await self._log(self._count() - counted)
                vault.steps.reached(done, len(ordered))
        if self._vault.fence and self.seen:
            latest = max(self.seen.values(), key=lambda stamp: stamp.sequence)
            self.report.sequence = self._vault.marker(latest)

    async def _catch_up(self) -> None:
        """Take in what others have written between two steps, such as a card that they restored."""
        place, self._known = self._known, await self._vault.storage.sequence()
        if place == self._known:
            return
        await self._undos.catch_up()
        while changes := await self._reader.changes(place, _CHANGES_AT_ONCE):
            place = changes[-1].stamp.sequence
            for head in self._vault.visible(changes):
                self._deleted.discard(head.stamp.asset)
                self._credentials_in_use.update(head.content.secret_refs)

    def _count(self) -> int:
        return len(self.report.reverted) + len(self.report.kept)

    async def _log(self, count: int) -> None:
        """Add a portion to the undo log, in the transaction that wrote it."""
        if not count:
            return
        if self.undo:
            await self._undos.extend(self.undo, self._known, count)
        else:
            self.undo = await self._undos.add(self._known, self._writers, count)
            self._vault.steps.keep(self.undo)
        self._known = await self._vault.storage.sequence()

    def _goal(self, stamps: Sequence[RevisionStamp]) -> _Goal | None:
        """Where the asset with this history is to go, if anywhere."""
        head, lineage = stamps[-1], Lineage(stamps, self._is_copy)
        also_saved = {lineage.source(s.id) for s in stamps if s.id in self._saved_by_others}
        writes = lineage.writes()
        if self._theirs.isdisjoint(write.id for write in writes):
            return None
        if self._until is not None and head.sequence > self._until:
            raise _LeftAlone(message_key("It changed after the preview."))
        base = next((w for w in writes if w.id not in self._theirs or w in also_saved), None)
        if base is not writes[0]:
            is_there = Lineage(stamps, self._undos.wrote).source(head.id) is base
            if is_there or (head.deleted and not base):
                return None
            return _Goal(base.id if base else None)
        if writes[0].id in self._theirs:
            raise _LeftAlone(message_key("Someone else saved the same."))
        if self._undos.wrote(head) and head.follows in self._theirs:
            return None  # It has just been taken back as far as it can go.
        # Nothing is amiss if someone has already deleted or restored it by hand.
        by_hand = Lineage(stamps, lambda stamp: self._is_copy(stamp) or bool(stamp.restores))
        is_gone = head.deleted and writes[-1].id in self._theirs
        if is_gone or self._theirs.isdisjoint(write.id for write in by_hand.writes()):
            return None
        raise _LeftAlone(_CHANGED_SINCE)

    def _is_copy(self, stamp: RevisionStamp) -> bool:
        """Say whether an undo wrote this revision as a copy of an earlier one.

        An undo that the writer itself ran counts as its write, when someone else reverts it.
        """
        is_their_doing = stamp.id in self._theirs and stamp.author != self._vault.caller.author
        return self._undos.wrote(stamp) and not is_their_doing

    async def _revert(self, batch: Sequence[str]) -> None:
        saves = await duplicates.in_effect(self._vault.storage, duplicate_saves.c.asset.in_(batch))
        self._saved_by_others = {save.revision for save in saves if save.id not in self._repeated}
        heads = await self._heads(batch)
        self.seen |= {head.stamp.asset: head.stamp for head in heads}
        goals = self._goals(heads, await self._reader.stamps(heads))
        wanted = [goal.revision for goal in goals.values() if goal.revision]
        bases = await self._reader.chosen(heads, wanted)
        changes = []
        for head in heads:
            asset = head.stamp.asset
            goal = goals.get(asset)
            draft = await self._decide(head, goal, bases.get(asset)) if goal else None
            if draft.deleted if draft else head.stamp.deleted:
                self._deleted.add(asset)
            else:
                self._credentials_in_use.update((draft or head).content.secret_refs)
            if draft is None or self.report.dry_run:
                continue
            if draft.data is None:
                changes.append((draft, head))
            else:  # A batch of files would not fit in memory.
                await self._vault.save_all([(draft, head)])
        await self._vault.save_all(changes)

    def _goals(
        self, heads: Iterable[Revision], stamps: Iterable[RevisionStamp]
    ) -> dict[str, _Goal]:
        """Find the revision that each asset returns to, and report those kept or left alone."""
        histories, goals = defaultdict(list), {}
        for stamp in stamps:
            histories[stamp.asset].append(stamp)
        for head in heads:
            asset = head.stamp.asset
            try:
                if asset in self._finished:
                    # One undo reverts an asset once, or a redo could not tell where it stood.
                    if head.stamp.id in self._theirs:
                        raise _LeftAlone(message_key("It has changed since the undo."))
                elif goal := self._goal(histories[asset]):
                    goals[asset] = goal
                elif asset in self._repeated_assets and not head.stamp.deleted:
                    self.report.kept.append(_outcome(head, "kept"))
            except _LeftAlone as reason:
                self.report.conflicts.append(_outcome(head, str(reason)))
        return goals

    async def _heads(self, batch: Sequence[str]) -> list[Revision]:
        """Read the heads that the caller sees, and report the damaged ones."""
        found = await self._reader.heads(batch)
        ordered = [found[asset] for asset in batch if asset in found]
        self.report.conflicts += [
            Outcome(past.stamp.asset, "", message_key("It failed its integrity check."))
            for past in ordered
            if past.damaged
        ]
        return [Revision(past.stamp, past.content) for past in ordered if past.content]

    async def _decide(
        self, head: Revision, goal: _Goal, base: StoredRevision | None
    ) -> Draft | None:
        """Draft the revision that reverts an asset, if it may be, and report the outcome."""
        try:
            await self._vault.check_changeable(head.content)
            draft = await self._draft(head, base) if goal.revision else self._vault.tombstone(head)
            await self._vault.check_changeable(draft.content)
            if draft.deleted:
                self._vault.require(Right.DELETE, "Deleting")
            if await changes_nothing(self._vault, draft, head):
                # Written all the same, or the writer's revision would stand in the way of the next.
                self.report.kept.append(_outcome(head, "kept"))
                return draft
            if draft.deleted and head.stamp.asset in self._credentials_in_use:
                raise _LeftAlone(message_key("An asset that stays refers to this credential."))
            if head.content.shelf and not head.content.holder:
                await self._check_type(head, draft)
            check_change(self._vault.caller, head.content, draft.content)
        except (_LeftAlone, Forbidden, Malformed, Corrupt) as reason:
            self.report.conflicts.append(_outcome(head, str(reason)))
            return None
        self.report.reverted.append(
            _outcome(head, "deleted" if draft.deleted else "restored", draft)
        )
        return draft

    async def _check_type(self, head: Revision, draft: Draft) -> None:
        if not (draft.deleted or head.stamp.deleted):
            # It might turn a secret field back into text, which an assistant could then read.
            self._vault.require(Right.SECRETS, "Reverting a change to a type")
        if draft.deleted and await is_type_in_use(self._vault, head.stamp.asset, self._deleted):
            raise _LeftAlone(message_key("A card that stays uses this type."))

    async def _draft(self, head: Revision, base: StoredRevision | None) -> Draft:
        if not (base and base.content):
            raise _LeftAlone(message_key("The revision before is erased or unreadable."))
        return await restored(self._vault, Revision(base.stamp, base.content), head)


class UndoReversal(Reversal):
    """Takes each asset back to what it was before one undo, whose revisions are `written`."""

    def _goal(self, stamps: Sequence[RevisionStamp]) -> _Goal | None:
        lineage = Lineage(stamps, self._undos.wrote)
        undone = next(stamp for stamp in stamps if stamp.id in self._theirs)
        current = lineage.source(stamps[-1].id)
        if current is lineage.source(undone.follows):
            return None
        if current is not lineage.source(undone.id):
            raise _LeftAlone(message_key("It has changed since the undo."))
        return _Goal(undone.follows)


class BatchReversal(Reversal):
    """Takes each asset back to what it was before a bulk change, whose revisions are `written`."""

    def _goal(self, stamps: Sequence[RevisionStamp]) -> _Goal | None:
        lineage = Lineage(stamps, self._undos.wrote)
        theirs = [stamp for stamp in stamps if stamp.id in self._theirs]
        current = lineage.source(stamps[-1].id)
        if current is lineage.source(theirs[0].follows):
            return None
        if current is not lineage.source(theirs[-1].id):
            raise _LeftAlone(message_key("It has been changed since."))
        return _Goal(theirs[0].follows)

    async def _draft(self, head: Revision, base: StoredRevision | None) -> Draft:
        """Taking back a hiding must show the asset again, or be refused by `check_change`."""
        draft = await super()._draft(head, base)
        was_private = bool(base and base.content and base.content.private)
        return replace(draft, content=msgspec.structs.replace(draft.content, private=was_private))


def _outcome(head: Revision, action: str, draft: Draft | None = None) -> Outcome:
    before = "" if head.stamp.deleted else _excerpt(head.content)
    after = before if draft is None else "" if draft.deleted else _excerpt(draft.content)
    shown = draft.content if draft and not draft.deleted else head.content
    title = shown.heading if shown.is_ordinary else shown.title
    return Outcome(
        head.stamp.asset,
        title or _RECORD * bool(shown.shelf),
        action,
        before,
        after,
        head.stamp.deleted,
    )


def _excerpt(content: Content) -> str:
    return content.body[:_EXCERPT] if content.is_ordinary else ""
