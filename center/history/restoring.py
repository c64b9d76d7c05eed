"""Taking mistakes back. It always appends, and never weakens an asset's protection."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated

import msgspec
from msgspec import Meta
from sqlalchemy import ColumnElement, Table

from center.access.rights import Right
from center.errors import Forbidden, Invalid
from center.history.bulk import Batch, BatchName
from center.history.reversal import BatchReversal, Reversal, Undone, UndoReversal
from center.history.undo_log import PastUndo, UndoLog
from center.history.versions import restore_credentials, restored
from center.store.step_size import PORTION_ASSETS
from center.store.tables import duplicate_saves, revisions
from center.vault import duplicates
from center.vault.content import Id, Ids, Time
from center.vault.duplicates import DuplicateSave
from center.vault.operation import Operation, Written
from center.vault.portions import many_stamps, portions, stamps_within
from center.vault.revision import RevisionStamp
from center.vault.superseding import release_from
from center.vault.unfinished import UnfinishedLog
from center.vault.vault import Vault


class Reapply(Operation[Written], tag="reapply", frozen=True):
    """Make an old revision the new head, also of a deleted asset. A tombstone needs delete.
    `with_credentials` also gives a card's credentials the secrets that they had then. With
    `keep_pin`, it stays pinned or unpinned as it is now.
    """

    needs = Right.READ | Right.WRITE
    destructive = True
    asset: Id
    revision: Id
    expected_revision: Id | None = None
    with_credentials: bool = False
    keep_pin: bool = False

    async def run(self, vault: Vault) -> Written:
        head = await vault.head(self.asset, self.expected_revision, or_deleted=True)
        old = await vault.revision(head, self.revision)
        if old.stamp.deleted:
            vault.require(Right.DELETE, "Reapplying a tombstone")
            if head.stamp.deleted:
                return Written.of(head)
        draft = await restored(vault, old, head)
        if self.keep_pin:
            content = msgspec.structs.replace(draft.content, pinned=head.content.pinned)
            draft = replace(draft, content=content)
        if self.with_credentials and not draft.deleted:
            await restore_credentials(vault, old, head)
        saved = await vault.save_one(draft, head)
        if self.with_credentials and draft.deleted:
            await vault.delete_credentials(head.content.secret_refs)
        return Written.of(saved)


class Undo(Operation[Undone], tag="undo", frozen=True):
    """Revert all that one writer wrote from a time on, as new revisions: a `connection`, the
    `connections` of one assistant, a `grant` or a `subject`. Each asset returns to the last
    version that someone else wrote. One that someone else has since changed, or also saved, is
    left alone and reported in `conflicts`. With `until`, the `sequence` of a dry run, so is one
    that changed after that run. It commits in steps: if it is interrupted, send it again, and the
    rest joins the same undo.
    """

    needs = Right.READ | Right.WRITE | Right.DELETE
    destructive = True
    in_steps = True
    since: Time
    connection: Id | None = None
    grant: Id | None = None
    subject: Id | None = None
    dry_run: bool = False
    connections: Ids = ()
    until: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None

    async def run(self, vault: Vault) -> Undone:
        ledger, (column, writers) = vault.unchecked_ledger, self._writers(vault)

        def theirs(table: Table) -> list[ColumnElement[bool]]:
            return [table.c[column].in_(writers), table.c.created_at >= self.since]

        start = await ledger.sequence()
        report = Undone(self.dry_run, sequence=0 if vault.fence else start)
        until = None if self.until is None else await vault.sequence_at(self.until)
        last = start if until is None else until
        # Behind a fence, `until` is a revision that it saw, which a duplicate save may follow.
        bound = start if vault.fence else last
        previewed = [*theirs(duplicate_saves), duplicate_saves.c.sequence <= bound]
        async with vault.steps.aside():
            earlier = await _written_so_far(vault)
            written = await many_stamps(ledger, *theirs(revisions), revisions.c.sequence <= last)
            repeated = await duplicates.in_effect(ledger, *previewed)
        if own := {stamp.id for stamp in earlier}:  # A writer may be undoing itself.
            written = [stamp for stamp in written if stamp.id not in own]
        if len(writers) > 1:  # The log keeps only those that wrote, so that it stays small.
            wrote = {each.author.connection for each in written}
            wrote |= {each.author.connection for each in repeated}
            writers = [writer for writer in writers if writer in wrote]
        finished = {stamp.asset for stamp in earlier}
        reversal = Reversal(vault, written, report, repeated, until, writers, finished)
        await reversal.run()
        if reversal.undo:
            report.undo = reversal.undo
            if vault.fence:  # What it saved in other projects stays in effect.
                repeated = [save for save in repeated if save.asset in reversal.seen]
            await _mark_undone(vault, reversal.undo, repeated)
            # Or a fact that someone has tagged since would stay outdated by nothing.
            removed = {each.asset for each in report.reverted if each.action == "deleted"}
            removed |= {stamp.asset for stamp in earlier if stamp.deleted}
            async for left in portions(vault, [each.asset for each in report.conflicts]):
                await release_from(vault, removed, left)
        return report

    def _writers(self, vault: Vault) -> tuple[str, list[str]]:
        """The column that names the writer, and its values."""
        me, role = vault.caller.author, vault.caller.role
        choices = [
            ("connection", [self.connection] if self.connection else [], me.connection),
            ("connection", list(self.connections), me.connection),
            ("via_grant", [self.grant] if self.grant else [], me.grant),
            # A person's assistants share their subject, and each is a writer of its own.
            (
                "subject",
                [self.subject] if self.subject else [],
                None if me.connection else me.subject,
            ),
        ]
        chosen = [choice for choice in choices if choice[1]]
        if len(chosen) != 1:
            raise Invalid("Name one writer: a `connection`, a `grant` or a `subject`.")
        column, writers, own = chosen[0]
        if set(writers) != {own} and not (role and role.manages_access):
            raise Forbidden("Undoing another writer needs the admin role.")
        return column, writers


async def _written_so_far(vault: Vault) -> list[RevisionStamp]:
    """Read what an interrupted run of this undo wrote."""
    undo = vault.steps.kept(str)
    spans = await UndoLog(vault).spans(undo) if undo else None
    return await stamps_within(vault.unchecked_ledger, spans or ())


async def _mark_undone(vault: Vault, undo: str, saves: Sequence[DuplicateSave]) -> None:
    for start in range(0, len(saves), PORTION_ASSETS):
        await vault.steps.pause()
        some = saves[start : start + PORTION_ASSETS]
        which = (
            duplicate_saves.c.asset.in_([save.asset for save in some]),
            duplicate_saves.c.id.in_([save.id for save in some]),
        )
        await duplicates.mark_undone(vault.storage, undo, which)


async def _end_if_unfinished(vault: Vault, undo: str) -> None:
    """Stop an undo from going any further, now or when it is repeated."""
    log = UnfinishedLog(vault)
    for record_id, record in (await log.all()).items():
        if record.state == msgspec.json.encode(undo):
            await log.remove(record_id)


class Redo(Operation[Undone], tag="redo", frozen=True):
    """Take a whole undo back, as new revisions. What has changed since is left alone, and
    reported in `conflicts`. Taking back someone else's undo needs the admin role. It commits in
    steps: if it is interrupted, send it again.
    """

    needs = Right.READ | Right.WRITE | Right.DELETE
    destructive = True
    in_steps = True
    undo: Id
    dry_run: bool = False

    async def run(self, vault: Vault) -> Undone:
        log, start = UndoLog(vault), await vault.storage.sequence()
        report = Undone(self.dry_run, sequence=0 if vault.fence else start)
        if (spans := await log.spans(self.undo)) is None:
            return report
        if not self.dry_run:
            await _end_if_unfinished(vault, self.undo)
        async with vault.steps.aside():
            written = await stamps_within(vault.unchecked_ledger, spans)
        await UndoReversal(vault, written, report).run()
        if not self.dry_run:
            await log.mark_redone(self.undo)
            await duplicates.reinstate(vault.storage, self.undo)
        return report


class TakeBack(Operation[Undone], tag="take_back", frozen=True):
    """Take back one `batch` of your own `edit_many`, `delete_many` or `restore_many`, as new
    revisions. What has changed since is left alone, and reported in `conflicts`.
    """

    needs = Right.READ | Right.WRITE
    destructive = True
    in_steps = True
    batch: BatchName

    async def run(self, vault: Vault) -> Undone:
        start, spans = await vault.storage.sequence(), []
        async with vault.steps.aside():
            for batch in Batch.all_named(self.batch):
                first = await vault.sequence_at(batch.marker)
                spans.append(range(first, min(first + batch.count, start + 1)))
            spans.sort(key=lambda span: span.start)
            if any(one.stop > following.start for one, following in pairwise(spans)):
                raise Invalid("That does not name a batch of changes.")
            stamps = await stamps_within(vault.unchecked_ledger, spans)
        written = [stamp for stamp in stamps if stamp.author == vault.caller.author]
        report = Undone(False, sequence=0 if vault.fence else start)
        await BatchReversal(vault, written, report).run()
        return report


class PastUndos(msgspec.Struct, frozen=True):
    undos: list[PastUndo]


class UndoList(Operation[PastUndos], tag="undo_list", frozen=True):
    """List the latest undos that `redo` can take back: your own, or for an admin everyone's."""

    needs = Right.READ

    async def run(self, vault: Vault) -> PastUndos:
        return PastUndos(await UndoLog(vault).redoable())
