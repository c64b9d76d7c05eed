"""Counts what vaults hold. It decrypts nothing, so it works while they are locked."""

from collections import Counter, defaultdict
from heapq import nlargest

from sqlalchemy import ColumnElement, false, func, not_, null, select

from center.ports import Sql
from center.status import Holdings, VaultSize
from center.store.store import IS_DELETED
from center.store.tables import IS_NO_MEMORY, accounts, assets, unfinished, vaults

_LARGEST = 5
_KINDS = ("memory", "card", "file", "credential")


async def live_assets(sql: Sql, which: ColumnElement[bool]) -> defaultdict[str, Counter[str]]:
    """Count, by vault id and then by kind, the live assets of the vaults that match `which`.

    Memories are what the other kinds leave over, since that way only indexes are read.
    """
    live = select(assets.c.vault, func.count()).group_by(assets.c.vault)
    in_scope = assets.c.vault.in_(select(vaults.c.id).where(which))
    live = live.where(in_scope, assets.c.shelf == "", assets.c.deleted == false())
    others = live.add_columns(assets.c.kind).where(IS_NO_MEMORY).group_by(assets.c.kind)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    # One statement, so that no write comes between the two counts.
    for vault, count, kind in await sql.execute(others.union_all(live.add_columns(null()))):
        if kind:
            counts[vault][kind] = count
        counts[vault]["memory"] += -count if kind else count
    return counts


async def holdings(sql: Sql) -> Holdings:
    """Total the vaults. Of accounts' vaults, it takes only their number and their size."""
    is_an_accounts = vaults.c.id.in_(select(accounts.c.vault))
    is_owners = not_(IS_DELETED | is_an_accounts)
    sizes = select(vaults.c.id, vaults.c.name, vaults.c.stored_bytes).order_by(vaults.c.name)
    owners = (await sql.execute(sizes.where(is_owners))).all()
    total = select(func.count(), func.sum(vaults.c.stored_bytes))
    theirs, their_bytes = (await sql.execute(total.where(not_(IS_DELETED), is_an_accounts))).one()
    counts = await live_assets(sql, is_owners)
    memories, cards, files, credentials = (
        sum(held[kind] for held in counts.values()) for kind in _KINDS
    )
    busy = select(vaults.c.name, func.count()).join_from(vaults, unfinished).where(is_owners)
    long_operations = await sql.execute(busy.group_by(vaults.c.name).order_by(vaults.c.name))
    largest = nlargest(_LARGEST, owners, key=lambda vault: vault.stored_bytes)
    return Holdings(
        vaults=len(owners),
        memories=memories,
        cards=cards,
        files=files,
        credentials=credentials,
        stored_bytes=sum(vault.stored_bytes for vault in owners),
        largest=[VaultSize(it.name, counts[it.id]["memory"], it.stored_bytes) for it in largest],
        long_operations=dict(long_operations.all()),
        account_vaults=theirs,
        account_bytes=int(their_bytes or 0),
    )
