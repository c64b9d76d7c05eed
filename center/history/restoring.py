"""Taking mistakes back. It always appends, and never weakens an asset's protection."""

from collections.abc import Sequence

import msgspec
from msgspec import structs
from sqlalchemy import ColumnElement, select

from center.access.rights import Right
from center.errors import Corrupt, Forbidden, Invalid, Malformed
from center.store.tables import assets, revisions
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
        reversal = _Reversal(vault, written, Undone(self.dry_run))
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


class _LeftAlone(Exception):
    """Says why an asset is not reverted."""


class _Reversal:
    """Takes each asset back to its base: the revision before the writer's first, if it had one."""

    def __init__(self, vault: Vault, written: Sequence[Stamp], report: Undone) -> None:
        self.report = report
        self._vault = vault
        self._theirs = {stamp.id for stamp in written}
        self._firsts: dict[str, Stamp] = {}
        for stamp in written:
            self._firsts.setdefault(stamp.asset, stamp)
        self._credentials_in_use: set[str] = set()

    async def run(self) -> None:
        # Credentials come last, when it is known which cards stay and still refer to them.
        kind = (assets.c.vault == self._vault.ledger.vault, assets.c.kind == "credential")
        stored = set(
            (await self._vault.ledger.sql.execute(select(assets.c.id).where(*kind))).scalars()
        )
        ordered = sorted(self._firsts, key=stored.__contains__)
        for start in range(0, len(ordered), _BATCH):
            await self._revert(ordered[start : start + _BATCH])

    async def _revert(self, batch: Sequence[str]) -> None:
        ledger, in_batch = self._vault.ledger, revisions.c.asset.in_(batch)
        base_ids = [base for asset in batch for base in self._firsts[asset].parents[:1]]
        found = await ledger.past(in_batch, revisions.c.id.in_(base_ids))
        bases = {base.stamp.asset: base for base in found}
        last_by_others = {
            stamp.asset: stamp
            for stamp in await ledger.stamps(in_batch)
            if stamp.id not in self._theirs
        }
        changes = []
        for head in await self._heads(batch):
            asset = head.stamp.asset
            draft = await self._decide(head, bases.get(asset), last_by_others.get(asset))
            if not (draft.deleted if draft else head.stamp.deleted):
                self._credentials_in_use.update((draft or head).content.secret_refs)
            if draft is None or self.report.dry_run:
                continue
            if draft.data is None:
                changes.append((draft, head))
            else:  # A batch of files would not fit in memory.
                await self._vault.save_all([(draft, head)])
        await self._vault.save_all(changes)

    async def _heads(self, batch: Sequence[str]) -> list[Revision]:
        """Those that the caller sees. A record is seen through its holder, if it has one."""
        vault, found = self._vault, await self._vault.ledger.heads(batch)
        ordered = [found[asset] for asset in batch if asset in found]
        self.report.conflicts += [
            Outcome(past.stamp.asset, "", "It failed its integrity check.")
            for past in ordered
            if past.damaged
        ]
        heads = [Revision(past.stamp, past.content) for past in ordered if past.content]
        holders = await vault.ledger.heads(list({head.content.holder for head in heads} - {""}))
        seen = {
            "",
            *(each.stamp.asset for each in vault.visible(holders.values(), or_deleted=True)),
        }
        return [
            head
            for head in heads
            if (head.content.holder in seen if head.content.shelf else vault.sees(head.content))
        ]

    async def _decide(self, head: Revision, base: Past | None, other: Stamp | None) -> Draft | None:
        """Reports the outcome, unless the asset is as it was already."""
        asset, title = head.stamp.asset, Summary.of(head).title
        try:
            draft = await self._draft(head, base)
            if await _is_so_already(self._vault, draft, head):
                return None
            if other and _builds_on(other, self._firsts[asset]):
                raise _LeftAlone("Someone else changed it afterwards.")
            if draft.deleted and asset in self._credentials_in_use:
                raise _LeftAlone("An asset that stays refers to this credential.")
            check_change(self._vault.caller, head.content, draft.content)
        except (_LeftAlone, Forbidden, Malformed, Corrupt) as reason:
            self.report.conflicts.append(Outcome(asset, title, str(reason)))
            return None
        self.report.reverted.append(
            Outcome(asset, title, "deleted" if draft.deleted else "restored")
        )
        return draft

    async def _draft(self, head: Revision, base: Past | None) -> Draft:
        vault = self._vault
        if self._firsts[head.stamp.asset].position == 1:
            return Draft(structs.replace(head.content, updated_at=vault.now), deleted=True)
        if not (base and base.content and (base.content.shelf or vault.sees(base.content))):
            raise _LeftAlone("The revision before is erased or unreadable.")
        return await restored(vault, Revision(base.stamp, base.content), head)


def _builds_on(other: Stamp, first: Stamp) -> bool:
    """Whether another writer's revision came later, and did not itself go back to the base."""
    went_back = other.parents[1:] == first.parents[:1] if first.parents else other.deleted
    return other.position > first.position and not went_back


async def _is_so_already(vault: Vault, draft: Draft, head: Revision) -> bool:
    if draft.deleted or head.stamp.deleted:
        return draft.deleted == head.stamp.deleted
    if structs.replace(draft.content, updated_at=head.content.updated_at) != head.content:
        return False
    return draft.data is None or draft.data == await vault.ledger.bytes_of(head.stamp)
