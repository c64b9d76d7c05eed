from contextlib import suppress

from center.access.rights import Right
from center.errors import Conflict, NotFound
from center.history.erasing import Changed, Eraser, Gone
from center.store.erasure import Erasure
from center.vault.content import Id, Ids
from center.vault.operation import Operation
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
    credentials. A file's searchable text is erased with it. A long history goes in steps, the
    oldest revisions first: if that is interrupted, the asset is still there, so purge it again.
    """

    needs = Right.ALLOW_ALL | Right.SECRETS
    spans_projects = True
    destructive = True
    in_steps = True
    asset: Id
    expected_revision: Id | None = None
    with_credentials: bool = False

    async def run(self, vault: Vault) -> Purged:
        eraser = Eraser(
            vault, self.asset, self.expected_revision, with_credentials=self.with_credentials
        )
        try:
            tombstone = await eraser.run()
        except Gone:
            raise NotFound("There is nothing with the id {asset}.", asset=self.asset) from None
        except Changed:
            raise Conflict("{asset} has changed since that revision.", asset=self.asset) from None
        return Purged(self.asset, tombstone.id, eraser.erased)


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
    in_steps = True
    assets: Ids

    async def run(self, vault: Vault) -> PurgedMany:
        batch, purged = self.assets[:_BATCH], 0
        for asset in batch:
            await vault.steps.pause()
            head = await vault.whole_ledger().head(asset)
            if head and head.stamp.deleted:
                with suppress(Gone, Changed):
                    await Eraser(vault, asset, head.stamp.id, with_credentials=True).run()
                    purged += 1
        return PurgedMany(len(batch), purged)
