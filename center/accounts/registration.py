"""Registering, by a username or by an e-mail address that a mailed code proves."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol, cast

from sqlalchemy import ColumnElement, delete, func, insert, select

from center.access.bearers import bearer_hash
from center.access.sessions import NewSession
from center.accounts import budgets, identities
from center.accounts.accounts import Accounts
from center.errors import Forbidden, LimitReached, Unauthenticated, Unavailable
from center.messages import message_key
from center.store.tables import registrations

CODE_SECONDS = 900
MAX_PENDING = 1024

Mode = Literal["email", "username"]
_BAD_CODE = message_key("That code is wrong, used or expired, or is for another address.")


class Mailer(Protocol):
    async def send_code(self, email: str, code: str | None, locale: str) -> None:
        """Mail the code.

        Without a code it sends nothing, yet takes as long, and fails if mail is down.
        """


@dataclass(frozen=True)
class Registration:
    accounts: Accounts
    mode: Mode
    is_enabled: bool
    mailer: Mailer | None
    is_owners: Callable[[str], Awaitable[bool]] | None
    """Whether an address is that of the gateway's owner."""

    @property
    def is_open(self) -> bool:
        return self.is_enabled and (self.mode == "username" or self.mailer is not None)

    async def by_username(self, username: str, password: str) -> NewSession:
        self._require("username")
        accounts, username = self.accounts, identities.checked_username(username)
        identities.check_password(password)
        await accounts.attempts.spend(budgets.OVERALL, budgets.registrations(username))
        password_hash = await accounts.hasher.hash(password)
        async with accounts.change(None, issues=True) as change:
            return await accounts.create(change, username, password_hash)

    async def by_email(self, email: str, locale: str) -> None:
        """Start a registration, and mail its code.

        A known address goes through every step that a new one does, but its code is not sent.
        """
        self._require("email")
        mailer = cast(Mailer, self.mailer)  # Or registration would not be open.
        accounts, email = self.accounts, identities.checked_email(email)
        await accounts.attempts.spend(budgets.OVERALL, budgets.registrations(email))
        code = secrets.token_urlsafe(32)
        is_first, is_known = await self._reserve(email, code), await self._is_known(email)
        try:
            await mailer.send_code(email, code if is_first and not is_known else None, locale)
        except BaseException as error:
            async with accounts.store.write() as transaction:
                await transaction.execute(delete(registrations).where(self._pending(email, code)))
            if isinstance(error, Unavailable):
                # The relay's fault must not lock the address out. It still gets one code at a time.
                await accounts.attempts.reset(budgets.registrations(email))
            raise

    async def can_verify(self, email: str, code: str) -> bool:
        """Whether the code still works. Without the code, every address gives the same answer."""
        email = identities.normal(email)
        if not email.isprintable():
            return False
        pending = select(registrations).where(self._pending(email, code))
        found = await self.accounts.store.execute(pending)
        return found.first() is not None and not await self._is_known(email)

    async def verify(self, email: str, code: str, password: str) -> NewSession:
        self._require("email")
        accounts, email = self.accounts, identities.checked_email(email)
        identities.check_password(password)
        await accounts.attempts.spend(budgets.OVERALL, budgets.sign_ins(email))
        if not await self.can_verify(email, code):
            raise Unauthenticated(_BAD_CODE)
        password_hash = await accounts.hasher.hash(password)
        async with accounts.change(None, issues=True) as change:
            used = await change.sql.execute(delete(registrations).where(self._pending(email, code)))
            if not used.rowcount:
                raise Unauthenticated(_BAD_CODE)
            session = await accounts.create(change, email, password_hash)
        await accounts.attempts.reset(budgets.sign_ins(email))
        return session

    async def sweep(self) -> None:
        store = self.accounts.store
        async with store.write() as transaction:
            await transaction.execute(
                delete(registrations).where(registrations.c.expiry <= store.now())
            )

    def _require(self, mode: Mode) -> None:
        if not self.is_open:
            raise Forbidden("Registration is closed.")
        if mode != self.mode:
            raise Forbidden("This server registers accounts by {mode}.", mode=self.mode)

    async def _reserve(self, email: str, code: str) -> bool:
        """Store a pending registration. Return False if the address has a code already."""
        async with self.accounts.change(None, issues=True) as change:
            sql, expiry = change.sql, registrations.c.expiry
            await self.accounts.check_room(sql)
            await sql.execute(delete(registrations).where(expiry <= change.now))
            if (await sql.execute(select(expiry).where(registrations.c.email == email))).first():
                return False
            if (await sql.execute(select(func.count(expiry)))).scalar_one() >= MAX_PENDING:
                raise LimitReached("Too many registrations are waiting. Try again later.")
            await sql.execute(
                insert(registrations).values(
                    email=email, code_hash=bearer_hash(code), expiry=change.now + CODE_SECONDS
                )
            )
            return True

    async def _is_known(self, email: str) -> bool:
        is_owners = await self.is_owners(email) if self.is_owners else False
        return await self.accounts.exists(self.accounts.store, email) or is_owners

    def _pending(self, email: str, code: str) -> ColumnElement[bool]:
        return (
            (registrations.c.email == email)
            & (registrations.c.code_hash == bearer_hash(code.strip()))
            & (registrations.c.expiry > self.accounts.store.now())
        )
