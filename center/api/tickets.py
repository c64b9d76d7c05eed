from litestar import Router
from litestar.params import JSONBody

from center.access.chain import Event
from center.access.grants import NewGrant
from center.access.tickets import BootstrapTicket, GrantTicket, Signer, Ticket, UnlockTicket
from center.api.calls import Call, operator_only, post
from center.center import Center
from center.ports import Clock


def ticket_routes(signer: Signer, center: Center | None, clock: Clock) -> Router:
    @post("/bootstrap")
    async def issue_bootstrap_ticket(request: Call, data: JSONBody[BootstrapTicket]) -> Ticket:
        """Authorize a device. It works while the vaults are locked."""
        now = int(clock())
        ticket = signer.sign(data, now)
        if center:
            async with center.grants.change(request.user) as change:
                event = Event("device.authorize", subject=data.device_name, expiry=now + data.ttl)
                await change.record(event)
        return Ticket(ticket)

    @post("/mcp-grant")
    async def issue_grant_ticket(request: Call, data: JSONBody[GrantTicket]) -> Ticket:
        """A hosted Center also issues the grant, and returns its bearer as `access_token`."""
        ticket = signer.sign(data, int(clock()))
        if center is None:
            return Ticket(ticket)
        wanted = NewGrant(data.vault, data.scope, data.write, data.minutes)
        return Ticket(ticket, (await center.grants.issue(request.user, wanted)).token)

    @post("/unlock")
    async def issue_unlock_ticket(data: JSONBody[UnlockTicket]) -> Ticket:
        """Let a device be unlocked with its own password."""
        return Ticket(signer.sign(data, int(clock())))

    handlers = [issue_bootstrap_ticket, issue_grant_ticket, issue_unlock_ticket]
    return Router("/tickets", route_handlers=handlers, guards=[operator_only], tags=["Tickets"])
