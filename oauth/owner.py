"""The one owner, and the browser sessions that they sign in to."""

import re
import secrets
from dataclasses import dataclass

from sqlalchemy import delete, insert, select, update

from center.messages import message_key
from oauth.connections import revocation
from oauth.errors import BadOwner
from oauth.keying import digest, new_credential
from oauth.ports import Clock, Database, Hasher, Person
from oauth.tables import attempts, connections, owner, sessions

SESSION_SECONDS = 7 * 86400
PASSWORD_LENGTH = range(20, 129)
ALREADY_EXISTS = message_key(
    "An owner exists already. `seed-admin --reset-password` sets a new password."
)
MISSING = message_key("There is no owner yet. Run `seed-admin` to create one.")
_EMAIL = re.compile(r"[!-?A-~]{1,64}@[!-?A-~]{1,189}")


def checked_email(email: str) -> str:
    if not _EMAIL.fullmatch(email.strip()):
        raise BadOwner("must be an e-mail address, in ASCII")
    return email.strip().lower()


def checked_password(password: str) -> str:
    if len(password) not in PASSWORD_LENGTH:
        raise BadOwner("must have 20 to 128 characters")
    return password


def _person(owner_id: str, email: str) -> Person:
    return Person(f"owner:{owner_id}", email)


@dataclass(frozen=True)
class Owner:
    database: Database
    hasher: Hasher
    clock: Clock

    async def find(self) -> Person | None:
        row = (await self.database.execute(select(owner.c.id, owner.c.email))).first()
        return _person(*row) if row else None

    async def has_address(self, email: str) -> bool:
        found = await self.find()
        return found is not None and found.name == email

    async def create(self, email: str, password: str) -> str:
        """Return the new owner's id."""
        row = {
            "slot": 1,
            "id": secrets.token_hex(16),
            "email": checked_email(email),
            "password_hash": await self.hasher.hash(checked_password(password)),
        }
        async with self.database.write() as transaction:
            if await transaction.scalar(select(owner.c.id)):
                raise BadOwner(ALREADY_EXISTS)
            await transaction.execute(insert(owner).values(row))
        return str(row["id"])

    async def reset_password(self, password: str) -> None:
        """Set a new password, end every session and connection, and lift any sign-in lockout."""
        password_hash = await self.hasher.hash(checked_password(password))
        async with self.database.write() as transaction:
            changed = await transaction.execute(update(owner).values(password_hash=password_hash))
            if not changed.rowcount:
                raise BadOwner(MISSING)
            for statement in (delete(sessions), delete(attempts), revocation(int(self.clock()))):
                await transaction.execute(statement)

    async def change_password(
        self, session: str, password: str, new_password: str, *, end_connections: bool
    ) -> bool:
        """Set a new password.

        False if `password` is not the current one. Every session ends but the one that asks.
        """
        checked_password(new_password)
        row = (await self.database.execute(select(owner))).one()
        if not await self.hasher.verify(row.password_hash, password):
            return False
        # A reset may land while the hashes are made.
        unchanged = update(owner).where(owner.c.password_hash == row.password_hash)
        change = unchanged.values(password_hash=await self.hasher.hash(new_password))
        async with self.database.write() as transaction:
            if not (await transaction.execute(change)).rowcount:
                return False
            others = sessions.c.token_hash != digest(session)
            await transaction.execute(delete(sessions).where(others))
            if end_connections:
                theirs = connections.c.subject == _person(row.id, row.email).subject
                await transaction.execute(revocation(int(self.clock()), theirs))
        return True

    async def sign_in(self, email: str, password: str) -> str | None:
        """Return a new session's token. An unknown address costs as much as a wrong password."""
        row = (await self.database.execute(select(owner))).first()
        stored = row.password_hash if row and row.email == email else None
        if not await self.hasher.verify(stored, password):
            return None
        token = new_credential()
        expires_at = int(self.clock()) + SESSION_SECONDS
        async with self.database.write() as transaction:
            # A reset may have landed while the old password was being checked.
            if await transaction.scalar(select(owner.c.password_hash)) != stored:
                return None
            await transaction.execute(
                insert(sessions).values(token_hash=digest(token), expires_at=expires_at)
            )
        return token

    async def person(self, session: str) -> Person | None:
        live = select(sessions).where(
            sessions.c.token_hash == digest(session), sessions.c.expires_at > int(self.clock())
        )
        found = await self.database.execute(select(owner.c.id, owner.c.email).where(live.exists()))
        row = found.first()
        return _person(*row) if row else None

    async def sign_out(self, session: str) -> None:
        if await self.person(session):
            async with self.database.write() as transaction:
                await transaction.execute(
                    delete(sessions).where(sessions.c.token_hash == digest(session))
                )
