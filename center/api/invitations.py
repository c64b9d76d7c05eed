from litestar import Router, get
from litestar.params import FromPath, FromQuery, JSONBody

from center.api.calls import Call, delete, operator_only, post
from center.center import Center
from center.team.messages import Invitation, InvitationList, IssuedInvitation, NewInvitation


def invitation_routes(center: Center) -> Router:
    @get()
    async def list_invitations(
        request: Call, vault: FromQuery[str | None] = None
    ) -> InvitationList:
        """The pending ones first."""
        return await center.invitations.find(request.user, vault)

    @post()
    async def invite(request: Call, data: JSONBody[NewInvitation]) -> IssuedInvitation:
        """The code is shown only here. The page `/join?code=` takes it, once."""
        return await center.invitations.create(request.user, data)

    @delete("/{id:str}")
    async def cancel_invitation(request: Call, id: FromPath[str]) -> Invitation:
        """Its link stops working."""
        return await center.invitations.cancel(request.user, id)

    handlers = [list_invitations, invite, cancel_invitation]
    return Router("/invitations", route_handlers=handlers, guards=[operator_only], tags=["Members"])
