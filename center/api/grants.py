from litestar import Router, get
from litestar.params import FromPath, FromQuery, JSONBody

from center.access.grants import GrantList, IssuedGrant, NewGrant, Revoked
from center.api.calls import Call, delete, post
from center.center import Center


def grant_routes(center: Center) -> Router:
    @get()
    async def list_grants(request: Call, vault: FromQuery[str | None] = None) -> GrantList:
        """The active grants that the caller manages or issued."""
        return await center.grants.find(request.user, vault)

    @post()
    async def issue_grant(request: Call, data: JSONBody[NewGrant]) -> IssuedGrant:
        """For the operator, an admin or an owner. The token is shown only here."""
        return await center.grants.issue(request.user, data)

    @delete("/{id:str}")
    async def revoke_grant(request: Call, id: FromPath[str]) -> Revoked:
        """End a grant and its descendants."""
        return await center.grants.revoke(request.user, id)

    handlers = [list_grants, issue_grant, revoke_grant]
    return Router("/grants", route_handlers=handlers, tags=["Grants"])
