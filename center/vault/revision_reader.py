"""Checked reads of old, deleted, erased and damaged revisions, for history, undo and transfer."""

import math
from collections.abc import Iterable, Sequence

from sqlalchemy import select

from center.store.tables import assets, revisions
from center.vault.content import Content
from center.vault.ledger import PAGE_BYTES
from center.vault.revision import Revision, RevisionStamp, StoredRevision
from center.vault.vault import Vault

_SIFTED_AT_ONCE = 200


class RevisionReader:
    """Reads revisions in any state. One that `Vault.sees` refuses is `hidden`, and has no content.

    A shelf's record is visible if its holder is, deleted or not, or if it has no holder and
    the caller no fence.
    """

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._ledger = vault.unchecked_ledger

    async def head(self, asset: str) -> StoredRevision | None:
        return (await self.heads([asset])).get(asset)

    async def heads(
        self, ids: Sequence[str], max_bytes: float = math.inf
    ) -> dict[str, StoredRevision]:
        return _by_asset(await self._checked((await self._ledger.heads(ids, max_bytes)).values()))

    async def changes(self, after: int, limit: int) -> list[StoredRevision]:
        """Read the heads that have moved since that point in the vault's sequence.

        Behind a fence, the page is filled with visible ones alone, so that it shows no gap.
        """
        if not self._vault.fence:
            return await self._checked(await self._ledger.changes(after, limit))
        page, size = list[StoredRevision](), 0
        while found := await self._checked(await self._ledger.changes(after, _SIFTED_AT_ONCE)):
            for past in found:
                if past.content:
                    page.append(past)
                    size += len(past.content.body)
                if len(page) == limit or size > PAGE_BYTES:
                    return page
            after = found[-1].stamp.sequence
        return page

    async def history(
        self, head: Revision, before: int | None, limit: int
    ) -> tuple[list[StoredRevision], int | None]:
        """Read a page of an asset's revisions, oldest first, and the `before` of the next page.

        Hidden ones are left out. So are unreadable ones, unless the caller sees everything.
        """
        found = await self._ledger.history(head.stamp.asset, before, limit)
        shown = [
            past
            for past in await self._checked(found)
            if past.content or (self._vault.sees_everything and not past.hidden)
        ]
        oldest = found[0].stamp.position if found else 1
        return shown, oldest if oldest > 1 else None

    async def stamps(self, heads: Iterable[Revision]) -> list[RevisionStamp]:
        """List who wrote each revision of these assets and when, oldest first."""
        return await self._ledger.stamps(revisions.c.asset.in_(_ids(heads)))

    async def chosen(
        self, heads: Iterable[Revision], revision_ids: Sequence[str]
    ) -> dict[str, StoredRevision]:
        """Read the revisions with these ids, at most one of each of these assets, by asset."""
        which = revisions.c.asset.in_(_ids(heads)), revisions.c.id.in_(revision_ids)
        return _by_asset(await self._checked(await self._ledger.past(*which)))

    async def originals(self, ids: Sequence[str]) -> list[StoredRevision]:
        """Read the first revision of each of these assets."""
        which = revisions.c.asset.in_(ids), revisions.c.position == 1
        return await self._checked(await self._ledger.past(*which))

    async def cards_first(self, ids: Iterable[str]) -> list[str]:
        """Order these assets so that credentials and types follow the cards that may use them."""
        is_type = (assets.c.shelf != "") & (assets.c.holder == "")
        query = select(assets.c.id).where(
            assets.c.vault == self._ledger.vault, (assets.c.kind == "credential") | is_type
        )
        last = set((await self._ledger.sql.execute(query)).scalars())
        return sorted(ids, key=last.__contains__)

    async def _checked(self, found: Iterable[StoredRevision]) -> list[StoredRevision]:
        is_unfenced = not self._vault.fence
        holders = {"": is_unfenced}
        checked = [
            past
            if (await self._sees(past.content, holders) if past.content else is_unfenced)
            else StoredRevision(past.stamp, None, hidden=True)
            for past in found
        ]
        return await self._vault.without_outside_ids(checked)

    async def _sees(self, content: Content, holders: dict[str, bool]) -> bool:
        if not content.shelf:
            return self._vault.sees(content)
        if content.holder not in holders:
            head = await self._ledger.head(content.holder)
            holders[content.holder] = bool(head and head.content and self._vault.sees(head.content))
        return holders[content.holder]


def _ids(heads: Iterable[Revision]) -> list[str]:
    return [head.stamp.asset for head in heads]


def _by_asset(found: Iterable[StoredRevision]) -> dict[str, StoredRevision]:
    return {past.stamp.asset: past for past in found}
