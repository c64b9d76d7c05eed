"""A creation key fixes a new asset's id, so that a request that is sent again makes no second."""

import hashlib

import msgspec

from center.errors import Conflict
from center.store.tables import revisions
from center.vault.operation import Written
from center.vault.vault import Vault


def id_for(vault: Vault, creation_key: str | None) -> str | None:
    """Each writer has keys of its own, so none can find another's assets by one."""
    if creation_key is None:
        return None
    return hashlib.sha256(msgspec.json.encode([vault.caller.author, creation_key])).hexdigest()[:20]


async def already_created(vault: Vault, asset: str | None) -> Written | None:
    ledger = vault.unchecked_ledger
    if asset is None or (head := await ledger.head(asset)) is None:
        return None
    if not vault.visible([head]):
        raise Conflict("This was saved before, and has since been deleted or hidden.")
    [first] = await ledger.stamps(revisions.c.asset == asset, revisions.c.position == 1)
    return Written(asset, first.id, duplicate=True)
