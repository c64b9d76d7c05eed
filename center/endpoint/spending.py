"""A bootstrap or grant ticket works once on an endpoint."""

from sqlalchemy import delete, insert, select

from center.access.changes import Change
from center.access.tickets import Claims
from center.errors import Conflict
from center.ports import Sql
from center.store.tables import spent_tickets

_KEPT_PAST_EXPIRY = 30 * 86400  # A clock that is set back makes an expired ticket good again.


async def check_unspent(sql: Sql, claims: Claims) -> None:
    if (await sql.execute(select(spent_tickets).where(spent_tickets.c.id == _id(claims)))).first():
        raise Conflict("This ticket has already been used here. Ask the operator for a new one.")


async def spend(change: Change, claims: Claims) -> None:
    """Record a ticket as used, or refuse it if it was.

    Writers take turns, so of two imports of one ticket the second finds the first's row.
    """
    await check_unspent(change.sql, claims)
    stale = spent_tickets.c.expiry < change.now - _KEPT_PAST_EXPIRY
    await change.sql.execute(delete(spent_tickets).where(stale))
    await change.sql.execute(insert(spent_tickets).values(id=_id(claims), expiry=claims.exp))


def _id(claims: Claims) -> str:
    return f"{claims.iss} {claims.jti}"
