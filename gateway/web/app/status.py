"""The server's state, for its owner."""

from center.errors import NotFound
from center.messages import message_key
from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section

section = Section(
    message_key("Status"),
    "/app/status",
    "status",
    lambda ctx: ctx.visitor.is_owner,
    works_while_locked=True,
)


@section.get("/app/status")
async def show(ctx: Context) -> Reply:
    if ctx.web.services is None:  # A Center that runs alone has no owner either.
        raise NotFound("There is no page at this address. Check it for a typing mistake.")
    return ctx.page("status", server=await ctx.web.services.monitor.status())
