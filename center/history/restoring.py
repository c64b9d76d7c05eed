"""Taking mistakes back. It always appends, and never weakens an asset's protection."""

from sqlalchemy import ColumnElement

from center.access.rights import Right
from center.errors import Forbidden, Invalid
from center.history.reversal import Reversal, Undone, restored
from center.store.tables import revisions
from center.vault.content import Id, Time
from center.vault.operation import Operation, Written
from center.vault.vault import Vault


class Reapply(Operation[Written], tag="reapply", frozen=True):
    """Make an old revision the new head, also of a deleted asset. A tombstone needs delete."""

    needs = Right.READ | Right.WRITE
    destructive = True
    asset: Id
    revision: Id
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        head = await vault.head(self.asset, self.expected_revision, or_deleted=True)
        old = await vault.revision(head, self.revision)
        if old.stamp.deleted:
            vault.require(Right.DELETE, "Reapplying a tombstone")
        return Written.of((await vault.save_all([(await restored(vault, old, head), head)]))[0])


class Undo(Operation[Undone], tag="undo", frozen=True):
    """Revert all that one connection, grant or subject wrote from a time on, as new revisions.
    An asset that someone else changed afterwards is left alone, and reported in `conflicts`.
    """

    needs = Right.READ | Right.WRITE | Right.DELETE
    destructive = True
    since: Time
    connection: Id | None = None
    grant: Id | None = None
    subject: Id | None = None
    dry_run: bool = False

    async def run(self, vault: Vault) -> Undone:
        written = await vault.ledger.stamps(
            self._writer(vault), revisions.c.created_at >= self.since
        )
        reversal = Reversal(vault, written, Undone(self.dry_run))
        await reversal.run()
        return reversal.report

    def _writer(self, vault: Vault) -> ColumnElement[bool]:
        me, role = vault.caller.author, vault.caller.role
        choices = [
            (revisions.c.connection, self.connection, me.connection),
            (revisions.c.via_grant, self.grant, me.grant),
            # A person's assistants share their subject, and each is a writer of its own.
            (revisions.c.subject, self.subject, None if me.connection else me.subject),
        ]
        chosen = [choice for choice in choices if choice[1]]
        if len(chosen) != 1:
            raise Invalid("Name one writer: a `connection`, a `grant` or a `subject`.")
        column, writer, own = chosen[0]
        if writer != own and not (role and role.manages_access):
            raise Forbidden("Undoing another writer needs the admin role.")
        return column == writer
