"""Brings in the deadlines that were set while the clock ran fast."""

from sqlalchemy import update

from center.access.sessions import SESSION_SECONDS
from center.accounts.accounts import RESET_SECONDS
from center.accounts.registration import CODE_SECONDS
from center.store.store import Store
from center.store.tables import accounts, grants, invitations, registrations, sessions
from center.team.messages import MAX_HOURS

_LIFETIMES = (
    (sessions, "expiry", SESSION_SECONDS),
    (accounts, "reset_expiry", RESET_SECONDS),
    (registrations, "expiry", CODE_SECONDS),
    (invitations, "expiry", MAX_HOURS * 3600),
)


async def shorten_stretched(store: Store) -> None:
    """Nothing is left with more than its whole lifetime still to run."""
    async with store.write() as transaction:
        now = store.now()
        for table, deadline, lifetime in _LIFETIMES:
            stretched = update(table).where(table.c[deadline] > now + lifetime)
            await transaction.execute(stretched.values({deadline: now + lifetime}))
        # A device's grant is left alone: its approver's own clock bounds it.
        ahead = update(grants).where(grants.c.created > now, grants.c.device.is_(None))
        await transaction.execute(
            ahead.values(created=now, expiry=grants.c.expiry - grants.c.created + now)
        )
