"""Keeps the OAuth store's connections in step with vaults that were renamed or deleted."""

from sqlalchemy import select, update

from center.store.store import Store, storage_failures
from center.store.vaults import list_vaults
from oauth.connections import Connections, revocation
from oauth.ports import Database
from oauth.tables import connections


async def follow_vaults(store: Store, oauth: Database, cached: Connections) -> None:
    """The two stores share no transaction, so the sweep runs this too, in case a run was lost."""
    target, is_live = connections.c.target, connections.c.revoked_at.is_(None)
    names = {vault.id: vault.name for vault in await list_vaults(store)}
    deleted = await store.deleted_vaults()
    with storage_failures():
        known = select(target, connections.c.target_name, is_live).distinct()
        for vault_id, name, has_live in (await oauth.execute(known)).all():
            if vault_id in deleted and has_live:
                change = revocation(store.now(), target == vault_id)
            elif names.get(vault_id, name) != name:
                change = update(connections).where(target == vault_id)
                change = change.values(target_name=names[vault_id])
            else:
                continue
            async with oauth.write() as transaction:
                await transaction.execute(change)
            cached.forget_cached()
