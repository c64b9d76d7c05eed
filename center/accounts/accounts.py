"""Creating an account, signing in to it, and its password. No hash is made in a transaction."""

import secrets
from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, delete, func, insert, select, update

from center.access.bearers import MEMBERS, StoredRow, bearer_hash
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.grants import involving, revoke_grants
from center.access.members import Members, NewMember
from center.access.principal import Principal
from center.access.scopes import Role, Scope
from center.access.sessions import NewSession, open_session
from center.accounts import identities
from center.accounts.budgets import OVERALL, Attempts, sign_ins
from center.errors import Conflict, Forbidden, NotFound, Unauthenticated, WrongPassword
from center.ports import PasswordHasher, Sql
from center.store.tables import accounts, members, sessions, vaults

RESET_SECONDS = 86400

_ACCOUNTS = (
    select(accounts, vaults.c.name.label("vault_name"))
    .join(vaults)
    .where(accounts.c.identity.is_not(None))
)


class ResetCode(msgspec.Struct, frozen=True):
    code: str
    expires_at: int


@dataclass(frozen=True)
class Accounts(AccessService):
    members: Members
    hasher: PasswordHasher
    attempts: Attempts
    max_accounts: int
    max_vault_bytes: int

    async def apply_quota(self, change: Change) -> None:
        theirs = vaults.c.id.in_(select(accounts.c.vault))
        await change.sql.execute(
            update(vaults).where(theirs).values(max_bytes=self.max_vault_bytes)
        )

    async def exists(self, sql: Sql, identity: str) -> bool:
        """Say whether an account, or an invited member, signs in with this identity."""
        invited = MEMBERS.where(members.c.invited, func.lower(members.c.id) == identity)
        return bool(await _named(sql, identity) or (await sql.execute(invited)).first())

    async def check_room(self, sql: Sql) -> None:
        count = select(func.count(accounts.c.identity))
        if (await sql.execute(count)).scalar_one() >= self.max_accounts:
            raise Forbidden("This server has no room for more accounts.")

    async def create(self, change: Change, identity: str, password_hash: str) -> NewSession:
        """Create an account.

        The member's lasting token is thrown away: a password is the only way in.
        """
        await self.check_room(change.sql)
        if await self.exists(change.sql, identity):
            raise Conflict("That name is taken. Choose another.")
        member_id, vault = f"user-{secrets.token_hex(12)}", f"vault-{secrets.token_hex(12)}"
        wanted = NewMember(vault, Scope.ALLOW_ALL, role=Role.OWNER, id=member_id)
        member = await self.members.create(change, wanted, actor=member_id)
        row = {"identity": identity, "password_hash": password_hash}
        await change.sql.execute(
            insert(accounts).values(member=member_id, vault=member.vault_id, **row)
        )
        its_vault = update(vaults).where(vaults.c.id == member.vault_id)
        await change.sql.execute(its_vault.values(max_bytes=self.max_vault_bytes))
        return await open_session(change, member_id, vault)

    async def login(self, identity: str, password: str) -> NewSession:
        identity = identities.normal(identity)
        await self.attempts.spend(OVERALL, sign_ins(identity))
        session = await self.session_for(identity, password)
        if session is None:
            raise Unauthenticated("That identity and password do not match.")
        await self.attempts.reset(sign_ins(identity))
        return session

    async def session_for(self, identity: str, password: str) -> NewSession | None:
        """Start a session if the password is right.

        The caller counts the attempt. An unknown identity costs as much as a wrong password.
        """
        account = await _named(self.store, identity)
        stored = account.password_hash if account else None
        if not await self.hasher.verify(stored, password) or account is None:
            return None
        async with self.change(None, issues=True) as change:
            if not await _is_unchanged(change.sql, account):
                return None
            return await open_session(change, account.member, account.vault_name)

    async def change_password(
        self, by: Principal, password: str, new_password: str, *, end_connections: bool = False
    ) -> None:
        """Set a new password.

        Every session ends but the one that asks. `end_connections` ends its grants too.
        """
        account = await _find(self.store, accounts.c.member == by.subject) if by.session else None
        if account is None:
            raise Forbidden("Only an account's own session can change its password.")
        identities.check_password(new_password)
        await self.attempts.spend(OVERALL, sign_ins(account.identity))
        if not await self.hasher.verify(account.password_hash, password):
            raise WrongPassword("That is not your current password.")
        password_hash = await self.hasher.hash(new_password)
        async with self.change(by) as change:
            if not await _is_unchanged(change.sql, account):
                raise WrongPassword("The password has just been changed.")
            await _set_password(change, account, password_hash, "account.password", by.session)
            if end_connections:
                await _end_connections(change, account, "account.password")
        await self.attempts.reset(sign_ins(account.identity))

    async def issue_reset(self, by: Principal, identity: str) -> ResetCode:
        """Issue a code that resets the password.

        It replaces an earlier code. Until it is used, the old password still works.
        """
        by.require_operator()
        async with self.change(by, issues=True) as change:
            account = await _named(change.sql, identities.normal(identity))
            if account is None:
                raise NotFound("There is no account with that e-mail address or username.")
            reset = ResetCode(secrets.token_urlsafe(32), change.now + RESET_SECONDS)
            await change.sql.execute(
                update(accounts)
                .where(accounts.c.member == account.member)
                .values(reset_hash=bearer_hash(reset.code), reset_expiry=reset.expires_at)
            )
            await change.record(_event("account.reset_issue", account, actor=None))
            return reset

    async def reset(self, code: str, password: str) -> NewSession:
        identities.check_password(password)
        await self.attempts.spend(OVERALL)
        await self._awaiting_reset(self.store, code)
        password_hash = await self.hasher.hash(password)
        async with self.change(None, issues=True) as change:
            account = await self._awaiting_reset(change.sql, code)
            await _set_password(change, account, password_hash, "account.reset", None)
            await _end_connections(change, account, "account.reset")
            session = await open_session(change, account.member, account.vault_name)
        await self.attempts.reset(sign_ins(account.identity))
        return session

    async def can_reset(self, code: str) -> bool:
        """Whether the code still works. Asking is free: it is too long to guess."""
        return await _find(self.store, self._has_reset(code)) is not None

    async def _awaiting_reset(self, sql: Sql, code: str) -> StoredRow:
        if (account := await _find(sql, self._has_reset(code))) is None:
            raise Unauthenticated("This link is wrong, used or expired. Ask for a new one.")
        return account

    def _has_reset(self, code: str) -> ColumnElement[bool]:
        is_live = accounts.c.reset_expiry > self.store.now()
        return is_live & (accounts.c.reset_hash == bearer_hash(code.strip()))


async def _find(sql: Sql, which: ColumnElement[bool]) -> StoredRow | None:
    return (await sql.execute(_ACCOUNTS.where(which))).first()


async def _named(sql: Sql, identity: str) -> StoredRow | None:
    return await _find(sql, accounts.c.identity == identity) if identity.isprintable() else None


async def _is_unchanged(sql: Sql, account: StoredRow) -> bool:
    """Whether no new password or removal landed while the old password was being checked."""
    current = await _find(sql, accounts.c.member == account.member)
    return current is not None and current.password_hash == account.password_hash


async def _set_password(
    change: Change, account: StoredRow, password_hash: str, action: str, kept_session: str | None
) -> None:
    await change.sql.execute(
        update(accounts)
        .where(accounts.c.member == account.member)
        .values(password_hash=password_hash, reset_hash=None, reset_expiry=None)
    )
    others = (sessions.c.member == account.member, sessions.c.token_hash != kept_session)
    await change.sql.execute(delete(sessions).where(*others))
    await change.record(_event(action, account, actor=account.member))


async def _end_connections(change: Change, account: StoredRow, why: str) -> None:
    """End the account's connections, by starting a new tenure in the same transaction."""
    following = members.c.generation + 1
    its_member = update(members).where(members.c.id == account.member)
    await change.sql.execute(its_member.values(generation=following, first_generation=following))
    await revoke_grants(change, involving(account.member), why)


def _event(action: str, account: StoredRow, actor: str | None) -> Event:
    return Event(action, actor, subject=account.member, vault=account.vault_name)
