"""Who may sign in, and what they may connect an assistant to."""

import hmac
import secrets
from dataclasses import dataclass, field

from center.center import Center
from center.errors import Invalid, NotFound
from center.store import vaults
from gateway.attempts import Attempts, Budget
from oauth.errors import BadChoice
from oauth.owner import Owner
from oauth.ports import Person, Target

AGENTMEMORY = Target("agentmemory", "AgentMemory")
_OVERALL = Budget("overall", 60, 60)


@dataclass(frozen=True)
class SignedIn:
    session: str
    browser_mark: str


@dataclass(frozen=True)
class People:
    owner: Owner
    attempts: Attempts
    mark_key: bytes = field(repr=False)

    async def sign_in(self, identity: str, password: str, browser_mark: str) -> SignedIn | None:
        """A browser that has signed in before has its own budget, which no stranger can spend."""
        identity = identity.strip().lower()
        browser = browser_mark.partition(".")[0]
        if hmac.compare_digest(browser_mark.encode(), self._mark(identity, browser).encode()):
            budget = Budget(f"browser {browser}", 10, 900)
            await self.attempts.spend(budget)
        else:
            budget, browser = Budget(f"identity {identity}", 10, 900), secrets.token_hex(16)
            await self.attempts.spend(_OVERALL, budget)
        session = await self.owner.sign_in(identity, password)
        if session is None:
            return None
        await self.attempts.reset(budget)
        return SignedIn(session, self._mark(identity, browser))

    async def person(self, session: str) -> Person | None:
        return await self.owner.person(session) if session else None

    async def sign_out(self, session: str) -> None:
        await self.owner.sign_out(session)

    def _mark(self, identity: str, browser: str) -> str:
        proof = hmac.digest(self.mark_key, f"{browser}.{identity}".encode(), "sha256")
        return f"{browser}.{proof.hex()}"


@dataclass(frozen=True)
class Targets:
    center: Center | None
    has_agentmemory: bool

    async def choices(self, person: Person) -> list[Target]:
        """Each with the id that `resolve` takes. The first is the default."""
        choices = [AGENTMEMORY] if self.has_agentmemory else []
        if self.center:
            choices.append(Target(vaults.DEFAULT, vaults.DEFAULT))
            choices += [
                Target(vault.id if vault.name == AGENTMEMORY.id else vault.name, vault.name)
                for vault in await vaults.list_vaults(self.center.store.database)
                if vault.name != vaults.DEFAULT
            ]
        return choices

    async def resolve(self, person: Person, choice: str) -> Target:
        if self.has_agentmemory and choice == AGENTMEMORY.id:
            return AGENTMEMORY
        if self.center is None or choice == AGENTMEMORY.id:
            raise BadChoice("Choose one of the memories that are listed, or another name.")
        await self.center.store.require_unlocked()
        try:
            async with self.center.store.write() as transaction:
                vault = await vaults.ensure_vault(self.center.store, transaction, choice)
        except (Invalid, NotFound) as error:
            raise BadChoice(str(error)) from error
        return Target(vault.id, vault.name)
