"""Taking mistakes back. It always appends, and never weakens an asset's protection."""

from dataclasses import replace
from typing import Annotated

import msgspec
from msgspec import Meta
from sqlalchemy import ColumnElement, Table

from center.access.rights import Right
from center.errors import Forbidden, Invalid
from center.history.bulk import Batch
from center.history.reversal import BatchReversal, Reversal, Undone, UndoReversal
from center.history.undo_log import PastUndo, UndoLog
from center.history.versions import restore_credentials, restored
from center.store.tables import duplicate_saves, revisions
from center.vault import duplicates
from center.vault.content import Id, Ids, Time
from center.vault.operation import Operation, Written
from center.vault.superseding import release_from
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
    that changed after that run.
    """

    needs = Right.READ | Right.WRITE | Right.DELETE
    destructive = True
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
        written = await ledger.stamps(*theirs(revisions), revisions.c.sequence <= last)
        # Behind a fence, `until` is a revision that it saw, which a duplicate save may follow.
        bound = start if vault.fence else last
        previewed = [*theirs(duplicate_saves), duplicate_saves.c.sequence <= bound]
        repeated = await duplicates.in_effect(ledger, *previewed)
        reversal = Reversal(vault, written, report, repeated, until)
        await reversal.run()
        if not self.dry_run and (count := len(report.reverted) + len(report.kept)):
            if len(writers) > 1:  # The log keeps only those that wrote, so that it stays small.
                wrote = {each.author.connection for each in written}
                wrote |= {each.author.connection for each in repeated}
                writers = [writer for writer in writers if writer in wrote]
            report.undo = await UndoLog(vault).add(start, writers, count)
            if vault.fence:  # What it saved in other projects stays in effect.
                previewed.append(duplicate_saves.c.asset.in_(reversal.seen))
            await duplicates.mark_undone(ledger, report.undo, previewed)
            # Or a fact that someone has tagged since would stay outdated by nothing.
            removed = {each.asset for each in report.reverted if each.action == "deleted"}
            left = [each.asset for each in report.conflicts]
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


class Redo(Operation[Undone], tag="redo", frozen=True):
    """Take a whole undo back, as new revisions. What has changed since is left alone, and
    reported in `conflicts`. Taking back someone else's undo needs the admin role.
    """

    needs = Right.READ | Right.WRITE | Right.DELETE
    destructive = True
    undo: Id
    dry_run: bool = False

    async def run(self, vault: Vault) -> Undone:
        log, start = UndoLog(vault), await vault.storage.sequence()
        report = Undone(self.dry_run, sequence=0 if vault.fence else start)
        if (span := await log.sequences(self.undo)) is None:
            return report
        in_span = revisions.c.sequence.between(span.start, span.stop - 1)
        written = await vault.unchecked_ledger.stamps(in_span)
        await UndoReversal(vault, written, report).run()
        if not self.dry_run:
            if report.reverted or report.kept:
                await log.add(start, [], len(report.reverted))
            await log.mark_redone(self.undo)
            await duplicates.reinstate(vault.storage, self.undo)
        return report


class TakeBack(Operation[Undone], tag="take_back", frozen=True):
    """Take back one `batch` of your own `edit_many`, `delete_many` or `restore_many`, as new
    revisions. What has changed since is left alone, and reported in `conflicts`.
    """

    needs = Right.READ | Right.WRITE
    destructive = True
    batch: Id

    async def run(self, vault: Vault) -> Undone:
        batch = Batch.named(self.batch)
        start, first = await vault.storage.sequence(), await vault.sequence_at(batch.marker)
        in_batch = revisions.c.sequence.between(first, first + batch.count - 1)
        stamps = await vault.unchecked_ledger.stamps(in_batch)
        written = [stamp for stamp in stamps if stamp.author == vault.caller.author]
        report = Undone(False, sequence=0 if vault.fence else start)
        await BatchReversal(vault, written, report).run()
        if report.reverted or report.kept:
            await UndoLog(vault).add(start, [], len(report.reverted))
        return report


class PastUndos(msgspec.Struct, frozen=True):
    undos: list[PastUndo]


class UndoList(Operation[PastUndos], tag="undo_list", frozen=True):
    """List the latest undos that `redo` can take back: your own, or for an admin everyone's."""

    needs = Right.READ

    async def run(self, vault: Vault) -> PastUndos:
        return PastUndos(await UndoLog(vault).redoable())
