"""The page where the owner and accounts change their password."""

from typing import Any

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.errors import CenterError, Invalid
from gateway.identity.people import People, Visitor
from gateway.web.pages import AnyRequest, Cookies, form_value, page, refused, see_other
from gateway.web.sign_in import sign_in_url
from oauth.connections import Connections
from oauth.owner import PASSWORD_LENGTH


async def new_password(request: AnyRequest, field: str = "password") -> str:
    """Read a new password, and check its second box. A program may leave that box out, or empty."""
    password = await form_value(request, field)
    if await form_value(request, "repeated") not in ("", password):
        raise Invalid("The two passwords differ. Type the same one in both boxes.")
    return password


def password_handlers(
    people: People, cookies: Cookies, connections: Connections | None
) -> list[ControllerRouterHandler]:
    """A Center that runs alone has no `connections`."""

    def shown(visitor: Visitor, *, end_connections: bool) -> dict[str, Any]:
        return {
            "visitor": visitor,
            "person": visitor.person,
            "end_connections": end_connections,
            "has_assistants": connections is not None,
            "owners_shortest": PASSWORD_LENGTH.start,
        }

    @get("/password")
    async def show_password(request: AnyRequest) -> Response[bytes]:
        visitor = await people.visitor(cookies.read(request, "session"))
        if visitor is None:
            return see_other(sign_in_url("/password"))
        return page("password", **shown(visitor, end_connections=True))

    @post("/password")
    async def change_password(request: AnyRequest) -> Response[bytes]:
        session = cookies.read(request, "session")
        if (visitor := await people.visitor(session)) is None:
            return see_other("/password")
        old = await form_value(request, "password")
        ends = bool(await form_value(request, "end_connections"))
        try:
            new = await new_password(request, "new_password")
            await people.change_password(session, old, new, end_connections=ends)
        except CenterError as error:
            return refused("password", error, **shown(visitor, end_connections=ends))
        if connections:
            connections.forget_cached()
        return page("password", changed=True, **shown(visitor, end_connections=ends))

    return [show_password, change_password]
