"""Deletes what has expired. Only the store's size depends on this: every read checks the time."""

from sqlalchemy import delete, not_

from oauth import tables
from oauth.clients.store import UNUSED_SECONDS
from oauth.ports import Database
from oauth.tokens.signing_keys import RETIRED_SECONDS

# An ended connection stays listed for a while, so that what it wrote can be traced to it.
_ENDED_CONNECTION_SECONDS = 90 * 86400


async def sweep(database: Database, now: int) -> None:
    clients, connections, keys = tables.clients, tables.connections, tables.signing_keys
    short_lived = (tables.sessions, tables.attempts, tables.assertions, tables.rotations)
    statements = [
        *(delete(table).where(table.c.expires_at <= now) for table in short_lived),
        delete(clients).where(not_(clients.c.used), clients.c.created_at <= now - UNUSED_SECONDS),
        delete(connections).where(connections.c.generation == 0, connections.c.expires_at <= now),
        delete(connections).where(connections.c.expires_at <= now - _ENDED_CONNECTION_SECONDS),
        delete(keys).where(keys.c.retired_at <= now - RETIRED_SECONDS),
    ]
    async with database.write() as transaction:
        for statement in statements:
            await transaction.execute(statement)
