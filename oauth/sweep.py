"""Deletes what has expired, and brings in the deadlines that were set while the clock ran fast.

Nothing waits for the sweep to expire: every read checks the time.
"""

from sqlalchemy import Table, Update, delete, not_, update

from oauth import tables
from oauth.clients.store import UNUSED_SECONDS
from oauth.grants import code
from oauth.owner import SESSION_SECONDS
from oauth.ports import Database
from oauth.tokens.signing_keys import RETIRED_SECONDS

# An ended connection stays listed for a while, so that what it wrote can be traced to it.
_ENDED_CONNECTION_SECONDS = 90 * 86400
_LONGEST_GRACE = _LONGEST_CACHE = 86400


async def sweep(database: Database, now: int, refresh_grace: int = _LONGEST_GRACE) -> None:
    clients, connections, keys = tables.clients, tables.connections, tables.signing_keys
    short_lived = (tables.sessions, tables.attempts, tables.assertions, tables.rotations)
    statements = [
        *(delete(table).where(table.c.expires_at <= now) for table in short_lived),
        delete(clients).where(not_(clients.c.used), clients.c.created_at <= now - UNUSED_SECONDS),
        delete(connections).where(connections.c.generation == 0, connections.c.expires_at <= now),
        delete(connections).where(connections.c.expires_at <= now - _ENDED_CONNECTION_SECONDS),
        delete(keys).where(keys.c.retired_at <= now - RETIRED_SECONDS),
        *_shortening(now, refresh_grace),
    ]
    async with database.write() as transaction:
        for statement in statements:
            await transaction.execute(statement)


def _shortening(now: int, refresh_grace: int) -> list[Update]:
    """Shorten expiries that a clock which ran fast set too far ahead.

    Connections with tokens are left alone, or a clock that ran slow would end every one.
    """

    def at_most(table: Table, column: str, seconds: int) -> Update:
        return update(table).where(table.c[column] > now + seconds).values({column: now + seconds})

    unredeemed = tables.connections.c.generation == 0
    return [
        at_most(tables.sessions, "expires_at", SESSION_SECONDS),
        at_most(tables.connections, "expires_at", code.LIFETIME).where(unredeemed),
        at_most(tables.rotations, "expires_at", refresh_grace),
        at_most(tables.signing_keys, "retired_at", 0),
        at_most(tables.clients, "fresh_until", _LONGEST_CACHE),
        at_most(tables.clients, "jwks_fresh_until", _LONGEST_CACHE),
    ]
