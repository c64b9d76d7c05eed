"""Who may sign in, and which vaults are theirs."""

import hmac
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from center.access.bearers import SESSION_PREFIX
from center.access.principal import Principal
from center.accounts import identities
from center.accounts.budgets import OVERALL, RETURNING, Attempts, Budget, sign_ins
from center.accounts.registration import Registration
from center.center import Center
from center.errors import Forbidden, Invalid, NotFound, WrongPassword
from center.store import vaults
from center.store.vaults import VaultName
from center.team.passwords import MemberPasswords
from oauth.errors import BadOwner
from oauth.owner import Owner, checked_password
from oauth.ports import Person, Target

AGENTMEMORY = Target("agentmemory", "AgentMemory")
MEMBER_SUBJECT = "member:"
# Apart from sign-ins, whose budget a stranger can spend.
_OWNERS_CHANGES = Budget("owner's password changes", 10, 900)


def member_subject(member_id: str, tenure: int) -> str:
    """Return the subject of a member's connections. The tenure keeps a re-created id from them."""
    return f"{MEMBER_SUBJECT}{member_id}:{tenure}"


@dataclass(frozen=True)
class SignedIn:
    session: str
    browser_mark: str


@dataclass(frozen=True)
class Visitor:
    """Someone who is signed in, as they stand at this request."""

    person: Person
    member: Principal | None = None
    is_account: bool = False
    is_invited: bool = False
    lent: Principal | None = None
    """The grant that a member's pages use for now. Their assistants never do."""

    @property
    def has_password(self) -> bool:
        return self.is_owner or self.is_account or self.is_invited

    @property
    def is_owner(self) -> bool:
        return self.member is None


@dataclass(frozen=True)
class People:
    owner: Owner | None
    """None in a Center that runs alone."""
    center: Center | None
    attempts: Attempts
    mark_key: bytes = field(repr=False)

    @property
    def registration(self) -> Registration | None:
        """Return what registers accounts, or None without an auth config."""
        return self.center.registration if self.center else None

    @property
    def passwords(self) -> MemberPasswords | None:
        return self.center.passwords if self.center else None

    async def takes_names(self) -> bool:
        """Say whether anyone but the owner can sign in with a password."""
        return bool(self.registration or (self.passwords and await self.passwords.anyone_has_one()))

    def may_connect(self, visitor: Visitor) -> bool:
        """Say whether they may connect assistants. A token's holder needs an auth config."""
        return visitor.is_owner or visitor.is_invited or self.registration is not None

    async def sign_in(self, identity: str, password: str, browser_mark: str) -> SignedIn | None:
        """Start a session, or return None if the identity or the password is wrong.

        A browser that has signed in before has its own budget, which no stranger can spend.
        """
        identity = identities.normal(identity)
        browser = browser_mark.partition(".")[0]
        if hmac.compare_digest(browser_mark.encode(), self._mark(identity, browser).encode()):
            budget = Budget(f"browser {browser}", 10, 900)
            is_owner = self.owner and await self.owner.has_address(identity)
            await self.attempts.spend(budget, *([] if is_owner else [RETURNING]))
        else:
            budget, browser = sign_ins(identity), secrets.token_hex(16)
            await self.attempts.spend(OVERALL, budget)
        session = await self._session_for(identity, password)
        if session is None:
            return None
        await self.attempts.reset(budget)
        return SignedIn(session, self._mark(identity, browser))

    async def sign_in_by_token(self, token: str) -> str | None:
        """Start a member's session from its token.

        A token cannot be guessed, so no budget is spent, and no stranger can lock one out.
        """
        session = self.center and await self.center.sessions.for_member_token(token.strip())
        return session.token if session else None

    async def visitor(self, session: str) -> Visitor | None:
        center = self.center
        if (
            center
            and session.startswith(SESSION_PREFIX)
            and (by := await center.sessions.holder(session))
        ):
            standing = await center.sessions.standing(by.subject)
            if standing is None or standing.principal.generation != by.generation:
                return None
            subject = member_subject(by.subject, standing.tenure)
            person = Person(subject, standing.identity or by.subject)
            grant_id = standing.page_grant
            lent = await center.bearers.grant(center.store, grant_id) if grant_id else None
            return Visitor(person, by, standing.identity is not None, standing.is_invited, lent)
        owner = await self.owner.person(session) if self.owner and session else None
        return Visitor(owner) if owner else None

    async def change_password(
        self, session: str, password: str, new_password: str, *, end_connections: bool
    ) -> None:
        visitor = await self.visitor(session)
        if visitor and visitor.member and visitor.is_invited and self.passwords:
            # Apart from sign-ins, as the owner's are.
            budget = Budget(f"password changes of {visitor.member.subject}", 10, 900)
            await self.attempts.spend(budget)
            await self.passwords.replace(
                visitor.member, password, new_password, end_connections=end_connections
            )
            return
        if visitor and visitor.member and self.registration:
            await self.registration.accounts.change_password(
                visitor.member, password, new_password, end_connections=end_connections
            )
            return
        if not (visitor and visitor.is_owner and self.owner):
            raise Forbidden("You signed in with a member token, and have no password.")
        try:
            checked_password(new_password)
        except BadOwner as error:
            raise Invalid("The new password {reason}.", reason=error) from error
        await self.attempts.spend(_OWNERS_CHANGES)
        if not await self.owner.change_password(
            session, password, new_password, end_connections=end_connections
        ):
            raise WrongPassword("That is not your current password.")
        await self.attempts.reset(_OWNERS_CHANGES)

    async def vaults(self, visitor: Visitor) -> list[VaultName]:
        if visitor.member:
            return [visitor.member.content_vault()]
        return await vaults.owners_vaults(self.center.store) if self.center else []

    async def waiting_requests(self, visitor: Visitor, theirs: Sequence[VaultName]) -> Counter[str]:
        """Count, by vault id, the requests that the visitor can decide or claim."""
        subject = visitor.person.subject
        standings = [visitor.member or Principal.owner(subject, vault) for vault in theirs]
        return await self.center.requests.waiting_for(standings) if self.center else Counter()

    async def principal(self, visitor: Visitor, vault: str | None) -> Principal:
        """Return the visitor's principal in that vault, by name or id, or in their usual one."""
        if visitor.member:
            visitor.member.content_vault(vault)
            return visitor.member
        if self.center is None:
            raise NotFound("This server has no vaults.")
        named = vault or vaults.DEFAULT
        found = await owners_vault(self.center, named, create=named.lower() == vaults.DEFAULT)
        return Principal.owner(visitor.person.subject, found)

    async def person(self, session: str) -> Person | None:
        """Return the session's person if they may consent."""
        visitor = await self.visitor(session)
        return visitor.person if visitor and self.may_connect(visitor) else None

    async def sign_out(self, session: str) -> None:
        if self.center and (by := await self.center.sessions.holder(session)):
            await self.center.sessions.end(by)
        elif self.owner:
            await self.owner.sign_out(session)

    async def _session_for(self, identity: str, password: str) -> str | None:
        """Check the password and return a session's token. One hash is checked, whoever it is."""
        passwords, registration = self.passwords, self.registration
        is_owners = self.owner and await self.owner.has_address(identity)
        if passwords and not is_owners and (not registration or await passwords.knows(identity)):
            session = await passwords.session_for(identity, password)
        elif registration and not is_owners:
            session = await registration.accounts.session_for(identity, password)
        else:
            return await self.owner.sign_in(identity, password) if self.owner else None
        return session.token if session else None

    def _mark(self, identity: str, browser: str) -> str:
        proof = hmac.digest(self.mark_key, f"{browser}.{identity}".encode(), "sha256")
        return f"{browser}.{proof.hex()}"


async def owners_vault(center: Center, named: str, *, create: bool) -> VaultName:
    store = center.store
    vault = await vaults.find_vault(store, named)
    if vault is None and create:
        await store.require_unlocked()
        async with store.write() as transaction:
            vault = await vaults.ensure_vault(store, transaction, named)
    if vault is None or await vaults.is_an_accounts(store, vault.id):
        raise NotFound("You have no vault {named}.", named=named)
    return vault
