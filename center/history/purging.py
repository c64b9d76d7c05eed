from sqlalchemy import or_, select

from center.access.rights import Right
from center.errors import Conflict, NotFound
from center.store.erasure import Erasure
from center.store.tables import assets, revisions
from center.vault import writing
from center.vault.content import Content, Id, Ids
from center.vault.document_text import text_id
from center.vault.operation import Operation
from center.vault.revision import Revision
from center.vault.vault import Vault

_BATCH = 5


class Purged(Erasure, frozen=True):
    asset: str
    revision: str
    erased: int
    """How many revisions lost their content."""


class Purge(Operation[Purged], tag="purge", frozen=True):
    """Erase every revision of an asset for good, and of its records, such as a persona's chats.
    Signatures still verify. Backups keep what they have. `with_credentials` also erases a card's
    credentials. A file's searchable text is erased with it.
    """

    needs = Right.ALLOW_ALL | Right.SECRETS
    spans_projects = True
    destructive = True
    asset: Id
    expected_revision: Id | None = None
    with_credentials: bool = False

    async def run(self, vault: Vault) -> Purged:
        # It works from the stamps alone, so that it also clears an asset that no longer opens.
        ledger = vault.whole_ledger()
        head = await ledger.head(self.asset)
        if head is None or (head.stamp.deleted and not head.content and not head.damaged):
            raise NotFound("There is nothing with the id {asset}.", asset=self.asset)
        if self.expected_revision not in (None, head.stamp.id):
            raise Conflict("{asset} has changed since that revision.", asset=self.asset)
        refs = head.content.secret_refs if self.with_credentials and head.content else ()
        erased = 0
        for part in (await ledger.heads([*refs, text_id(self.asset)])).values():
            if part.content or part.damaged:
                erased += (await Purge(part.stamp.asset).run(vault)).erased
        held = select(assets.c.id).where(
            assets.c.vault == ledger.vault, assets.c.holder == self.asset
        )
        doomed = or_(revisions.c.asset == self.asset, revisions.c.asset.in_(held))
        latest = {stamp.asset: stamp for stamp in await ledger.stamps(doomed)}
        erased += await vault.erase(doomed)
        blank = Content(kind=head.content.kind if head.content else "memory", private=True)
        drafts = [
            writing.Draft(blank, stamp, deleted=True, is_purge=True) for stamp in latest.values()
        ]
        tombstones = await writing.append(ledger, drafts, vault.caller.author, vault.now)
        first = min(tombstone.stamp.sequence for tombstone in tombstones)
        await vault.erase(revisions.c.sequence >= first)
        await vault.audit("asset.purge", self.asset)
        own = next((each for each in tombstones if each.stamp.asset == self.asset), tombstones[0])
        if not head.stamp.deleted and not (head.content and head.content.shelf):
            vault.announce("deleted", Revision(own.stamp, head.content or blank))
        return Purged(self.asset, own.stamp.id, erased)


class PurgedMany(Erasure, frozen=True):
    handled: int
    """How many of `assets` this call got through. Call again with the rest."""
    purged: int


class PurgeMany(Operation[PurgedMany], tag="purge_many", frozen=True):
    """Erase for good the first `handled` of `assets`, a card with its credentials. Call it again
    with the rest. One that is not in the trash is left alone.
    """

    needs = Purge.needs
    spans_projects = True
    destructive = True
    assets: Ids

    async def run(self, vault: Vault) -> PurgedMany:
        batch, purged = self.assets[:_BATCH], 0
        for asset in batch:
            head = await vault.whole_ledger().head(asset)
            if head and head.stamp.deleted and (head.content or head.damaged):
                await Purge(asset, with_credentials=True).run(vault)
                purged += 1
        return PurgedMany(len(batch), purged)
