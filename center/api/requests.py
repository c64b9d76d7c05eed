from litestar import Router, get
from litestar.params import FromPath, FromQuery, JSONBody

from center.access.grants import IssuedGrant
from center.access.requests import NewRequest, Request, RequestList, Status
from center.api.calls import Call, post
from center.center import Center
from center.devices.replies import Approval


def request_routes(center: Center) -> Router:
    @get()
    async def list_requests(
        request: Call, vault: FromQuery[str | None] = None, status: FromQuery[Status | None] = None
    ) -> RequestList:
        """The caller's own requests, and those that are theirs to decide."""
        return await center.requests.find(request.user, vault, status)

    @post()
    async def create_request(request: Call, data: JSONBody[NewRequest]) -> Request:
        """Ask the vault's admins, or the named approvers, for a grant."""
        return await center.requests.create(request.user, data)

    @get("/{id:str}")
    async def get_request(request: Call, id: FromPath[str]) -> Request:
        """One request, for its requester or an approver."""
        return await center.requests.get(request.user, id)

    @post("/{id:str}/approve")
    async def approve(request: Call, id: FromPath[str], data: JSONBody[Approval]) -> Request:
        """It issues nothing: the requester claims the grant. Only a pairing needs a body."""
        if data.attestation:
            return await center.pairings.approve(request.user, id, data.attestation)
        return await center.requests.approve(request.user, id)

    @post("/{id:str}/reject")
    async def reject(request: Call, id: FromPath[str]) -> Request:
        """For whoever could approve it."""
        return await center.requests.reject(request.user, id)

    @post("/{id:str}/cancel")
    async def cancel(request: Call, id: FromPath[str]) -> Request:
        """For its requester, while it is pending."""
        return await center.requests.cancel(request.user, id)

    @post("/{id:str}/claim")
    async def claim(request: Call, id: FromPath[str]) -> IssuedGrant:
        """Once, with the requester's member token. The grant's minutes start now."""
        return await center.requests.claim(request.user, id)

    handlers = [list_requests, create_request, get_request, approve, reject, cancel, claim]
    return Router("/requests", route_handlers=handlers, tags=["Requests"])
