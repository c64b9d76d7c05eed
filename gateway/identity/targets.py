"""What a person may connect an assistant to, and which rights that connection has now."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from center.access.caller import Author, Caller
from center.access.fence import Fence, covers, from_column
from center.access.principal import Principal
from center.center import Center
from center.errors import Invalid, NotFound
from center.messages import message_key
from center.store import vaults
from gateway.identity.fences import NO_PROJECTS_THERE
from gateway.identity.people import AGENTMEMORY, MEMBER_SUBJECT, member_subject, owners_vault
from gateway.mcp.scopes import rights_of
from oauth.connections import Connection, revocation
from oauth.errors import BadChoice
from oauth.ports import Database, Person, Target
from oauth.tables import connections

OWN_VAULT = message_key("Your vault")


def is_member(subject: str) -> bool:
    return subject.startswith(MEMBER_SUBJECT)


@dataclass(frozen=True)
class Targets:
    center: Center | None
    has_agentmemory: bool

    async def choices(self, person: Person) -> list[Target]:
        """List what the person may connect to, by the ids for `resolve`, the default first."""
        if is_member(person.subject):
            vault = (await self._consenting(person)).content_vault()
            is_own = self.center and await vaults.is_an_accounts(self.center.store, vault.id)
            name = OWN_VAULT if is_own else vault.name
            return [Target(vault.id if name == AGENTMEMORY.id else vault.name, name)]
        choices = [AGENTMEMORY] if self.has_agentmemory else []
        if self.center:
            choices.append(Target(vaults.DEFAULT, vaults.DEFAULT))
            choices += [
                Target(vault.id if vault.name == AGENTMEMORY.id else vault.name, vault.name)
                for vault in await vaults.owners_vaults(self.center.store)
                if vault.name != vaults.DEFAULT
            ]
        return choices

    async def choice_of(self, person: Person, target: str) -> str | None:
        """Which of the `choices` leads to a connection's target, if any still does."""
        choices = [choice.id for choice in await self.choices(person)]
        if target in choices:
            return target
        vault = None
        if self.center and target != AGENTMEMORY.id:
            vault = await vaults.find_vault(self.center.store, target)
        return vault.name if vault and vault.name in choices else None

    async def check_new(self, person: Person, name: str) -> None:
        """Refuse a name for a new vault that would open something that exists."""
        if self.center is None or is_member(person.subject):
            return  # They can create none, which `resolve` tells them.
        if not name:
            raise BadChoice("Choose a memory, or give the new vault a name.")
        try:
            exists = await vaults.find_vault(self.center.store, name)
        except Invalid as error:
            raise BadChoice("{reason}", reason=error) from error
        if exists or name.lower() == vaults.DEFAULT or name == AGENTMEMORY.id:
            raise BadChoice(
                "The name {name} is taken. Give the new vault another.", name=name.lower()
            )

    async def resolve(self, person: Person, choice: str) -> Target:
        if is_member(person.subject):
            vault = (await self._consenting(person)).content_vault()
            if choice == AGENTMEMORY.id or choice.lower() not in ("", vault.id, vault.name):
                raise BadChoice("You can connect an assistant only to your own vault.")
            return Target(vault.id, vault.name)
        if self.has_agentmemory and choice == AGENTMEMORY.id:
            return AGENTMEMORY
        if self.center is None or choice == AGENTMEMORY.id:
            raise BadChoice("Choose one of the memories that are listed, or another name.")
        await self.center.store.require_unlocked()
        try:
            vault = await owners_vault(self.center, choice, create=True)
        except (Invalid, NotFound) as error:
            raise BadChoice("{reason}", reason=error) from error
        return Target(vault.id, vault.name)

    async def grantable(self, person: Person, asked: Sequence[str]) -> Sequence[str]:
        if not is_member(person.subject):
            return asked
        held = (await self._consenting(person)).scope.rights
        return [scope for scope in asked if rights_of([scope]) in held]

    async def own_fence(self, person: Person) -> Fence | None:
        """Give the person's own fence, which binds all their connections."""
        return (await self._consenting(person)).fence if is_member(person.subject) else None

    async def check_fence(self, person: Person, choice: str, fence: Fence | None) -> None:
        if fence and choice == AGENTMEMORY.id:
            raise BadChoice(NO_PROJECTS_THERE)
        if fence and not covers(own := await self.own_fence(person), fence):
            raise BadChoice("Your own access is limited to {fence}.", fence=str(own))

    async def reader(self, person: Person, choice: str | None) -> Caller | None:
        """Return the person as a caller in one of their `choices`, if that vault exists yet."""
        if is_member(person.subject):
            return Caller.of(await self._consenting(person))
        if self.center is None or choice not in [each.id for each in await self.choices(person)]:
            return None
        is_vault = choice and choice != AGENTMEMORY.id
        vault = await vaults.find_vault(self.center.store, str(choice)) if is_vault else None
        return Caller.of(Principal.owner(person.subject, vault)) if vault else None

    async def stands(self, subject: str) -> bool:
        return not is_member(subject) or await self._member(subject) is not None

    async def caller(self, connection: Connection, scopes: Collection[str]) -> Caller | None:
        """Return a connection's caller, with the rights that its scopes and its person share."""
        subject, rights, member = connection.subject, rights_of(scopes), None
        if is_member(subject):
            member = await self._member(subject)
            if member is None or member.content_vault().id != connection.target:
                return None
            subject, rights = member.subject, rights & member.scope.rights
        author = Author(subject, connection.id, client=connection.client_name)
        return Caller(author, connection.target, rights, member, from_column(connection.fence))

    async def revoke_orphans(self, oauth: Database, now: int) -> None:
        """Mark as revoked the connections of members who left, which no longer work anyway."""
        if self.center is None:
            return
        subject = connections.c.subject
        theirs = (subject.startswith(MEMBER_SUBJECT), connections.c.revoked_at.is_(None))
        # Read first, so that a member who joins and connects meanwhile is not taken for gone.
        connected = set((await oauth.execute(select(subject).where(*theirs).distinct())).scalars())
        tenures = await self.center.sessions.tenures() if connected else []
        for gone in connected - {member_subject(*tenure) for tenure in tenures}:
            async with oauth.write() as transaction:
                await transaction.execute(revocation(now, subject == gone))

    async def _member(self, subject: str) -> Principal | None:
        if self.center is None:
            return None
        member_id = subject.split(":")[1]
        standing = await self.center.sessions.standing(member_id)
        if standing is None or member_subject(member_id, standing.tenure) != subject:
            return None
        return standing.principal if standing.is_invited or self.center.registration else None

    async def _consenting(self, person: Person) -> Principal:
        if (member := await self._member(person.subject)) is None:
            raise BadChoice("Your access has just changed. Sign in again.")
        return member
