"""Removes a deleted vault's rows, from every table that has a `vault` column."""

import math
from itertools import accumulate

from sqlalchemy import LargeBinary, Table, delete, func, literal, select, tuple_, update

from center.ports import Sql
from center.store import tables
from center.store.step_size import PORTION_BYTES
from center.store.store import IS_DELETED, Store

_BATCH_ROWS, _BATCH_BYTES = 500, PORTION_BYTES
# The log is a chain. A member's row keeps its generation from being used again.
_KEPT = (tables.audit, tables.members)
# These grow with the content, and give nobody access.
_LARGE = (
    tables.index_parts,
    tables.vectors,
    tables.duplicate_saves,
    tables.undos,
    tables.assets,
    tables.revisions,
)


async def clear_access(transaction: Sql, vault_id: str) -> None:
    """Destroy the vault's keys, free its name, and remove all but its content's rows."""
    for table in reversed(tables.metadata.sorted_tables):
        if "vault" in table.c and table not in (*_KEPT, *_LARGE):
            await transaction.execute(delete(table).where(table.c.vault == vault_id))
    its_row = update(tables.vaults).where(tables.vaults.c.id == vault_id)
    await transaction.execute(its_row.values(name=vault_id, wrapped_keys=b""))


async def uncleared(sql: Sql) -> list[str]:
    """List the deleted vaults that still have content."""
    query = select(tables.vaults.c.id).where(IS_DELETED, tables.vaults.c.sequence > 0)
    return list((await sql.execute(query)).scalars())


async def clear_content(store: Store, vault_id: str, max_batches: float = math.inf) -> bool:
    """Remove a deleted vault's content, in short transactions. Return whether all is gone."""
    for table in _LARGE:
        while await _remove_batch(store, table, vault_id):
            if (max_batches := max_batches - 1) <= 0:
                return False
    async with store.write() as transaction:
        await clear_access(transaction, vault_id)  # Of a replica's writes that were under way.
        its_row = update(tables.vaults).where(tables.vaults.c.id == vault_id)
        await transaction.execute(its_row.values(sequence=0, stored_bytes=0))
    return True


async def _remove_batch(store: Store, table: Table, vault_id: str) -> bool:
    """Overwriting costs by the byte, so a batch is bounded in bytes as well as in rows."""
    its = table.c.vault == vault_id
    key = [column for column in table.primary_key if column.name != "vault"]
    blobs = [column for column in table.c if isinstance(column.type, LargeBinary)]
    size = sum((func.coalesce(func.length(blob), 0) for blob in blobs), literal(0))
    rows = (await store.execute(select(size, *key).where(its).limit(_BATCH_ROWS))).all()
    if not rows:
        return False
    fitting = sum(total <= _BATCH_BYTES for total in accumulate(row[0] for row in rows))
    batch = rows[: max(fitting, 1)]
    # By the first column too, since SQLite uses no index for a list of row values.
    which = key[0].in_({row[1] for row in batch}), tuple_(*key).in_([row[1:] for row in batch])
    async with store.write(vault_id) as transaction:
        await transaction.execute(delete(table).where(its, *which))
    return True
