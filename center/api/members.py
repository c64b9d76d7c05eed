from litestar import Router, get, patch
from litestar.params import FromPath, JSONBody

from center.access.grants import Revoked
from center.access.members import AddedMember, Member, MemberChange, MemberList, NewMember
from center.api.calls import Call, delete, operator_only, post
from center.center import Center
from center.team.messages import IssuedInvitation


def member_routes(center: Center) -> Router:
    @get()
    async def list_members(request: Call) -> MemberList:
        """The members of every vault."""
        return await center.members.find(request.user)

    @post()
    async def add_member(request: Call, data: JSONBody[NewMember]) -> AddedMember:
        """The token is shown only here."""
        return await center.members.add(request.user, data)

    @patch("/{id:str}")
    async def set_member(request: Call, id: FromPath[str], data: JSONBody[MemberChange]) -> Member:
        """It revokes every grant issued by or to the member."""
        return await center.members.set(request.user, id, data)

    @delete("/{id:str}")
    async def remove_member(request: Call, id: FromPath[str]) -> Revoked:
        """It revokes every grant issued by or to the member."""
        return await center.members.remove(request.user, id)

    @post("/{id:str}/token")
    async def rotate_token(request: Call, id: FromPath[str]) -> AddedMember:
        """A new token. The old one ends, with the member's sessions, connections and grants."""
        return await center.team.rotate_token(request.user, id)

    @post("/{id:str}/link")
    async def rotate_to_link(request: Call, id: FromPath[str]) -> IssuedInvitation:
        """The same, but it gives an invitation, with which the member chooses a password."""
        return await center.team.rotate_to_link(request.user, id)

    handlers = [list_members, add_member, set_member, remove_member, rotate_token, rotate_to_link]
    return Router("/members", route_handlers=handlers, guards=[operator_only], tags=["Members"])
