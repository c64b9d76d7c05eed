"""Taking mistakes back. It always appends, and never weakens an asset's protection."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import msgspec
from msgspec import structs
from sqlalchemy import ColumnElement

from center.access.rights import Right
from center.errors import Corrupt, Forbidden, Invalid, Malformed
from center.store.tables import revisions
from center.vault.content import Id, Time
from center.vault.listing import Summary
from center.vault.operation import Operation, Written
from center.vault.protection import check_change, masked, no_weaker
from center.vault.revision import Past, Revision, Stamp
from center.vault.vault import Vault
from center.vault.writing import Draft

_BATCH = 200


async def restored(vault: Vault, old: Revision, head: Revision) -> Draft:
    content = no_weaker(old.content, head.content)
    # A secret that has been moved out of the text since must not come back into it.
    moved = [ref for ref in head.content.secret_refs if ref not in old.content.secret_refs]
    for ref in moved:
        for stamp in await vault.ledger.stamps(
            revisions.c.asset == ref, revisions.c.sealed_bytes.is_not(None)
        ):
            if secret := (await vault.ledger.bytes_of(stamp)).decode(errors="ignore"):
                content = masked(content, secret, ref)
    has_bytes = content.has_bytes and not old.stamp.deleted
    return Draft(
        structs.replace(content, updated_at=vault.now),
        data=await vault.ledger.bytes_of(old.stamp) if has_bytes else None,
        restores=old.stamp.id,
        deleted=old.stamp.deleted,
    )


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


class Outcome(msgspec.Struct, frozen=True):
    asset: str
    title: str
    action: str
    """For one that is reverted: deleted or restored. For one that is left alone: why."""


class Undone(msgspec.Struct):
    dry_run: bool
    reverted: list[Outcome] = []
    conflicts: list[Outcome] = []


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
        theirs: defaultdict[str, list[Stamp]] = defaultdict(list)
        for stamp in written:
            theirs[stamp.asset].append(stamp)
        report, pending = Undone(self.dry_run), iter(theirs.values())
        while batch := list(islice(pending, _BATCH)):
            await self._revert(vault, batch, report)
        return report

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

    async def _revert(self, vault: Vault, batch: Sequence[list[Stamp]], report: Undone) -> None:
        ledger = vault.ledger
        heads = await ledger.heads([stamps[0].asset for stamps in batch])
        holders = await ledger.heads([h.content.holder for h in heads.values() if h.content])
        parents = [parent for stamps in batch for parent in stamps[0].parents[:1]]
        found = await ledger.past(revisions.c.asset.in_(list(heads)), revisions.c.id.in_(parents))
        earlier = {past.stamp.id: past for past in found}
        changes = []
        for stamps in batch:
            past = heads.get(stamps[0].asset)
            if not past or not past.content or not _reaches(vault, past, holders):
                continue
            head = Revision(past.stamp, past.content)
            old = (
                earlier.get(stamps[0].parents[0], Past(past.stamp, None))
                if stamps[0].parents
                else None
            )
            asset, title = head.stamp.asset, Summary.of(head).title
            try:
                draft = await _reverting(vault, head, old)
                if await _is_so_already(vault, draft, head):
                    continue
                if len(stamps) <= head.stamp.position - stamps[0].position:
                    raise Forbidden("Someone else changed it afterwards.")
                check_change(vault.caller, head.content, draft.content)
            except (Forbidden, Malformed, Corrupt) as reason:
                report.conflicts.append(Outcome(asset, title, str(reason)))
                continue
            report.reverted.append(
                Outcome(asset, title, "deleted" if draft.deleted else "restored")
            )
            if self.dry_run:
                continue
            if draft.data is None:
                changes.append((draft, head))
            else:  # A batch of files would not fit in memory.
                await vault.save_all([(draft, head)])
        await vault.save_all(changes)


def _reaches(vault: Vault, head: Past, holders: dict[str, Past]) -> bool:
    content = head.content
    if content and content.shelf:
        holder = holders.get(content.holder)
        return not content.holder or bool(holder and holder.content and vault.sees(holder.content))
    return bool(content and vault.sees(content))


async def _reverting(vault: Vault, head: Revision, old: Past | None) -> Draft:
    """`old` is the revision before the writer's first, or None if they created the asset."""
    if old is None:
        return Draft(structs.replace(head.content, updated_at=vault.now), deleted=True)
    if old.content is None or not (old.content.shelf or vault.sees(old.content)):
        raise Forbidden("The revision before is erased or unreadable.")
    return await restored(vault, Revision(old.stamp, old.content), head)


async def _is_so_already(vault: Vault, draft: Draft, head: Revision) -> bool:
    if draft.deleted or head.stamp.deleted:
        return draft.deleted == head.stamp.deleted
    if structs.replace(draft.content, updated_at=head.content.updated_at) != head.content:
        return False
    return draft.data is None or draft.data == await vault.ledger.bytes_of(head.stamp)
