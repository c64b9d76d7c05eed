"""Erases an asset for good, in steps. It works from the stamps alone, so it needs none to open.

The older revisions go first, and the asset itself last. So one whose purge was interrupted is still
there to be purged again, and never looks erased while something of it is left.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select

from center.store.step_size import PORTION_ASSETS
from center.store.tables import assets, revisions
from center.vault import writing
from center.vault.content import Content
from center.vault.document_text import text_id
from center.vault.portions import WEIGHT, portions, within_bytes
from center.vault.revision import Revision, RevisionStamp, StoredRevision
from center.vault.vault import Vault

_KEPT_TO_THE_END = 2  # A tombstone, and the version that restoring it would bring back.
_ROWS_AT_ONCE = 500


class Gone(Exception):
    """There is nothing to erase."""


class Changed(Exception):
    """The asset is no longer at the revision that the caller expects."""


class Eraser:
    def __init__(
        self, vault: Vault, asset: str, expected_revision: str | None, *, with_credentials: bool
    ) -> None:
        self.erased = 0
        """How many revisions lost their content."""
        self._vault, self._ledger = vault, vault.whole_ledger()
        self._asset, self._expected = asset, expected_revision
        self._with_credentials = with_credentials
        self._audited: set[str] = set()
        self._erased_up_to: dict[str, int] = {}
        """By asset, a position."""

    async def run(self) -> RevisionStamp:
        """Give the asset's last tombstone."""
        heads = await self._doomed()
        ids = [head.stamp.asset for head in heads]
        its_records = assets.c.vault == self._ledger.vault, assets.c.holder.in_(ids)
        held = select(assets.c.id).where(*its_records)
        count = select(func.count()).where(*its_records)
        self._total = sum(head.stamp.position for head in heads)
        self._total += (await self._ledger.sql.execute(count)).scalar_one()
        await self._erase_older(ids)
        # A purged record has no holder any more.
        while records := (await self._ledger.sql.execute(held.limit(PORTION_ASSETS))).all():
            async for portion in portions(self._vault, [record.id for record in records]):
                await self._erase_older(portion)
                await self._go_on()
                await self._bury(portion, Content(kind="card", private=True))
        for head in await self._doomed():
            blank = Content(kind=head.content.kind if head.content else "memory", private=True)
            [tombstone] = await self._bury([head.stamp.asset], blank)
            if not head.stamp.deleted and not (head.content and head.content.shelf):
                self._vault.announce("deleted", Revision(tombstone, head.content or blank))
        return tombstone

    async def _doomed(self) -> list[StoredRevision]:
        """Read the heads of the asset's parts, then its own. Audit them before any is touched."""
        head = await self._ledger.head(self._asset)
        if head is None or (head.stamp.deleted and not head.content and not head.damaged):
            raise Gone
        if self._expected not in (None, head.stamp.id):
            raise Changed
        refs = head.content.secret_refs if self._with_credentials and head.content else ()
        parts = (await self._ledger.heads([*refs, text_id(self._asset)])).values()
        heads = [*(part for part in parts if part.content or part.damaged), head]
        for each in heads:
            if each.stamp.asset not in self._audited:
                self._audited.add(each.stamp.asset)
                await self._vault.audit("asset.purge", each.stamp.asset)
        self._position = (await self._last_positions([self._asset]))[self._asset]
        return heads

    async def _go_on(self) -> None:
        """Stop if the asset was changed during a pause."""
        later = revisions.c.asset == self._asset, revisions.c.position > self._position
        if await self._ledger.stamps(*later):
            await self._doomed()

    async def _erase_older(self, ids: Sequence[str]) -> None:
        position = revisions.c.position
        for asset, last in (await self._last_positions(ids)).items():
            end = last - _KEPT_TO_THE_END
            for start in range(1, end + 1, _ROWS_AT_ONCE):
                its = revisions.c.vault == self._ledger.vault, revisions.c.asset == asset
                some = position.between(start, min(start + _ROWS_AT_ONCE - 1, end))
                query = select(position, WEIGHT).where(*its, some).order_by(position)
                rows = await self._ledger.sql.execute(query)
                for group in within_bytes([(row[0], row[1]) for row in rows]):
                    await self._go_on()
                    await self._erase(its[1] & position.between(group[0], group[-1]))
                    self._erased_up_to[asset] = group[-1]
                    await self._vault.steps.pause()

    async def _bury(self, ids: Sequence[str], blank: Content) -> list[RevisionStamp]:
        """Erase what is left of these assets, and give each a tombstone that is erased too."""
        vault, drafts = self._vault, []
        for asset in ids:
            left = revisions.c.position > self._erased_up_to.pop(asset, 0)
            left &= revisions.c.asset == asset
            last = (await self._ledger.stamps(left))[-1]
            await self._erase(left)
            drafts.append(writing.Draft(blank, last, deleted=True, is_purge=True))
        tombstones = await writing.append(self._ledger, drafts, vault.caller.author, vault.now)
        await vault.erase(revisions.c.sequence >= tombstones[0].stamp.sequence)
        return [tombstone.stamp for tombstone in tombstones]

    async def _erase(self, which: ColumnElement[bool]) -> None:
        self.erased += await self._vault.erase(which)
        self._vault.steps.reached(min(self.erased, self._total), self._total)

    async def _last_positions(self, ids: Sequence[str]) -> dict[str, int]:
        """From the revisions, since a head may have been pointed back."""
        query = select(revisions.c.asset, func.max(revisions.c.position))
        query = query.where(revisions.c.vault == self._ledger.vault, revisions.c.asset.in_(ids))
        rows = await self._ledger.sql.execute(query.group_by(revisions.c.asset))
        return {row[0]: row[1] for row in rows}
