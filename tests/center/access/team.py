"""A Center with members, in the words that the access tests use."""

from contextlib import AsyncExitStack, asynccontextmanager

from center.access.caller import Caller
from center.access.grants import NewGrant
from center.access.members import MemberChange, NewMember
from center.access.principal import OPERATOR
from center.access.requests import NewRequest
from center.errors import Unauthenticated
from tests.support.center import User, center_in
from tests.support.clock import Clock

ADMIN_TOKEN = "the-admin-token-of-these-tests-0123456789"
CAST = {"olga": "all", "ann": "rwd", "abe": "rwd", "ed": "rw", "rita": "r"}


class Team:
    """A bearer is a token, or a member's id. `op` is the operator."""

    def __init__(self, folder, **variables):
        self.folder, self.clock = folder, Clock()
        self.variables = {"MEMORIES_CENTER_ADMIN_TOKEN": ADMIN_TOKEN, **variables}
        self.tokens = {"op": ADMIN_TOKEN}
        self.running = AsyncExitStack()

    def __getattr__(self, part):
        return getattr(self.__dict__["center"], part)

    async def restart(self, **changed):
        await self.running.aclose()
        opening = center_in(self.folder, clock=self.clock, **self.variables | changed)
        self.center = await self.running.enter_async_context(opening)

    async def who(self, bearer):
        token = getattr(bearer, "token", None) or self.tokens.get(bearer, bearer)
        return await self.bearers.authenticate(token)

    async def alive(self, *bearers):
        async def works(bearer):
            try:
                return bool(await self.who(bearer))
            except Unauthenticated:
                return False

        return [await works(bearer) for bearer in bearers]

    async def user(self, bearer):
        return User(self.center, Caller.of(await self.who(bearer)))

    async def add(self, name, scope=None, **more):
        member = await self.members.add(OPERATOR, NewMember(id=name, scope=scope, **more))
        self.tokens[name] = member.token
        return member

    async def set(self, name, **wanted):
        return await self.members.set(OPERATOR, name, MemberChange(**wanted))

    async def issue(self, bearer, **wanted):
        return await self.grants.issue(await self.who(bearer), NewGrant(**wanted))

    async def revoke(self, bearer, grant):
        return (await self.grants.revoke(await self.who(bearer), grant.id)).revoked

    async def ask(self, bearer, **wanted):
        return await self.requests.create(await self.who(bearer), NewRequest(**wanted))

    async def do(self, bearer, verb, request):
        return await getattr(self.requests, verb)(await self.who(bearer), request.id)

    async def approved(self, requester="rita", approver="ann", **wanted):
        return await self.do(approver, "approve", await self.ask(requester, **wanted))

    async def log(self, bearer="op", **paging):
        return (await self.overview.audit(await self.who(bearer), **paging)).entries


@asynccontextmanager
async def team_in(folder, cast=CAST, **variables):
    team = Team(folder, **variables)
    async with team.running:
        await team.restart()
        for name, scope in cast.items():
            await team.add(name, scope)
        yield team
