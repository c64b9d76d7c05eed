"""The page that an invitation's link opens. Only sending its form uses the link up."""

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.access.sessions import SESSION_SECONDS
from center.errors import CenterError, Conflict, NotFound
from center.team.passwords import MemberPasswords
from gateway.identity.people import People
from gateway.web.app import wording
from gateway.web.pages import AnyRequest, Cookies, form_value, page, refused, see_other
from gateway.web.password import new_password
from gateway.web.roles import ROLES
from gateway.web.sign_in import HOME


def join_url(cookies: Cookies, code: str) -> str:
    return f"{cookies.origin}/join?code={code}"


def join_handlers(
    passwords: MemberPasswords, people: People, cookies: Cookies
) -> list[ControllerRouterHandler]:
    async def form(
        request: AnyRequest, code: str, error: CenterError | None = None
    ) -> Response[bytes]:
        try:
            invitation = await passwords.invitations.peek(code)
        except (Conflict, NotFound) as ended:
            return refused("join_ended", ended)
        visitor = await people.visitor(cookies.read(request, "session"))
        shown = {"code": code, "invitation": invitation, "roles": ROLES, "wording": wording}
        if error:
            return refused("join", error, visitor=visitor, **shown)
        return page("join", 200, None, visitor=visitor, **shown)

    @get("/join")
    async def show_invitation(request: AnyRequest) -> Response[bytes]:
        return await form(request, request.query_params.get("code", ""))

    @post("/join")
    async def join(request: AnyRequest) -> Response[bytes]:
        code = await form_value(request, "code")
        try:
            session = await passwords.accept(code, await new_password(request))
        except CenterError as error:
            return await form(request, code, error)
        return see_other(HOME, cookies.set("session", session.token, SESSION_SECONDS))

    return [show_invitation, join]
