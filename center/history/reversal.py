"""Going back to an earlier revision: of one asset, or of all that one writer touched."""

from collections.abc import Sequence

import msgspec
from msgspec import structs
from sqlalchemy import select

from center.access.rights import Right
from center.errors import Corrupt, Forbidden, Malformed
from center.store.tables import assets, revisions
from center.vault.labels import Selection
from center.vault.listing import Summary
from center.vault.protection import MOVED_LITERAL, check_change, masked, no_weaker
from center.vault.revision import Past, Revision, Stamp
from center.vault.vault import Vault
from center.vault.writing import Draft

_BATCH = 200
_RECORD = "A card type, or a persona's record"


async def restored(vault: Vault, old: Revision, head: Revision) -> Draft:
    content = no_weaker(old.content, head.content)
    # A secret that has been moved out of the text since must not come back into it.
    moved = [ref for ref in head.content.secret_refs if ref not in old.content.secret_refs]
    for first in await vault.ledger.past(revisions.c.asset.in_(moved), revisions.c.position == 1):
        if first.content is None and not content.protected:
            raise Forbidden("That revision may hold a secret whose credential has been erased.")
        if first.content and first.content.form == MOVED_LITERAL:
            secret = (await vault.ledger.bytes_of(first.stamp)).decode()
            content = masked(content, secret, first.stamp.asset)
    has_bytes = content.has_bytes and not old.stamp.deleted
    return Draft(
        structs.replace(content, updated_at=vault.now),
        data=await vault.ledger.bytes_of(old.stamp) if has_bytes else None,
        restores=old.stamp.id,
        deleted=old.stamp.deleted,
    )


class Outcome(msgspec.Struct, frozen=True):
    asset: str
    title: str
    action: str
    """For one that is reverted: deleted or restored. For one that is left alone: why."""


class Undone(msgspec.Struct):
    dry_run: bool
    reverted: list[Outcome] = []
    conflicts: list[Outcome] = []


class _LeftAlone(Exception):
    """Says why an asset is not reverted."""


class Reversal:
    """Takes each asset back to its base: the revision before the writer's first, if it had one."""

    def __init__(self, vault: Vault, written: Sequence[Stamp], report: Undone) -> None:
        self.report = report
        self._vault = vault
        self._theirs = {stamp.id for stamp in written}
        self._firsts: dict[str, Stamp] = {}
        for stamp in written:
            self._firsts.setdefault(stamp.asset, stamp)
        self._credentials_in_use: set[str] = set()
        self._deleted: set[str] = set()

    async def run(self) -> None:
        # Credentials and types come last, when it is known which cards stay and still use them.
        ledger, is_type = self._vault.ledger, (assets.c.shelf != "") & (assets.c.holder == "")
        query = select(assets.c.id).where(
            assets.c.vault == ledger.vault, (assets.c.kind == "credential") | is_type
        )
        last = set((await ledger.sql.execute(query)).scalars())
        ordered = sorted(self._firsts, key=last.__contains__)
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
        asset, title = head.stamp.asset, Summary.of(head).title or _RECORD
        try:
            draft = await self._draft(head, base)
            if await _is_so_already(self._vault, draft, head):
                return None
            if other and _builds_on(other, self._firsts[asset]):
                raise _LeftAlone("Someone else changed it afterwards.")
            if draft.deleted and asset in self._credentials_in_use:
                raise _LeftAlone("An asset that stays refers to this credential.")
            if head.content.shelf and not head.content.holder:
                await self._check_type(head, draft)
            check_change(self._vault.caller, head.content, draft.content)
        except (_LeftAlone, Forbidden, Malformed, Corrupt) as reason:
            self.report.conflicts.append(Outcome(asset, title, str(reason)))
            return None
        self.report.reverted.append(
            Outcome(asset, title, "deleted" if draft.deleted else "restored")
        )
        return draft

    async def _check_type(self, head: Revision, draft: Draft) -> None:
        if not (draft.deleted or head.stamp.deleted):
            # It might turn a secret field back into text, which an assistant could then read.
            self._vault.require(Right.SECRETS, "Reverting a change to a type")
        wanted, place = Selection(card_type=head.stamp.asset), None
        while draft.deleted:
            cards, place = await self._vault.ledger.newest(
                wanted, ordinary=False, before=place, limit=_BATCH
            )
            if any(card.stamp.asset not in self._deleted for card in cards):
                raise _LeftAlone("A card that stays uses this type.")
            if place is None:
                break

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
