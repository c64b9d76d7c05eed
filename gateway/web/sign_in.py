import re
from typing import Any
from urllib.parse import urlencode

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.errors import LimitReached
from center.messages import message_key
from gateway.identity.people import People
from gateway.web.language import _
from gateway.web.pages import AnyRequest, Cookies, form_value, page, refused, see_other
from oauth.owner import SESSION_SECONDS

HOME = "/app/"
_BROWSER_MARK_SECONDS = 365 * 86400
_OWN_PAGE = re.compile(r"(/consent\?|/app/)[!-~]*|/password")
_TOKENS_CONNECT_NOTHING = message_key(
    "On this server, a member token cannot connect an assistant. "
    "Ask the owner for a link to choose a password."
)


def sign_in_url(then: str) -> str:
    return f"/sign-in?{urlencode({'next': then})}"


def own_page(path: str, otherwise: str = "/") -> str:
    """Only ever one of ours, so that signing in is no open redirect."""
    return path if _OWN_PAGE.fullmatch(path) else otherwise


def sign_in_handlers(people: People, cookies: Cookies) -> list[ControllerRouterHandler]:
    registration = people.registration

    def accepts_tokens(then: str) -> bool:
        return registration is not None or not then.startswith("/consent")

    async def offers(then: str) -> dict[str, Any]:
        """What the pages need to know to link to the other ways in."""
        takes_names, center = await people.takes_names(), people.center
        return {
            "next": then,
            "registration": registration,
            "takes_names": takes_names,
            "takes_passwords": bool(people.owner or takes_names),
            "takes_tokens": center
            and accepts_tokens(then)
            and (registration or await center.sessions.anyone_has_a_token()),
        }

    @get("/sign-in")
    async def show(request: AnyRequest) -> Response[bytes]:
        then = own_page(request.query_params.get("next", ""))
        offered = await offers(then)
        visitor = await people.visitor(cookies.read(request, "session"))
        if visitor and then.startswith("/consent") and not people.may_connect(visitor):
            offered["error"] = _(_TOKENS_CONNECT_NOTHING)
        return page("sign_in" if offered["takes_passwords"] else "sign_in_token", **offered)

    @post("/sign-in")
    async def sign_in(request: AnyRequest) -> Response[bytes]:
        email, password = await form_value(request, "email"), await form_value(request, "password")
        then = own_page(await form_value(request, "next"))
        try:
            signed_in = await people.sign_in(email, password, cookies.read(request, "browser"))
        except LimitReached as limit:
            return refused("sign_in", limit, email=email, **await offers(then))
        if signed_in is None:
            if await people.takes_names():
                error = _("That name and password do not match.")
            else:
                error = _("That e-mail address and password do not match.")
            return page("sign_in", 401, email=email, error=error, **await offers(then))
        return see_other(
            then,
            cookies.set("session", signed_in.session, SESSION_SECONDS),
            cookies.set("browser", signed_in.browser_mark, _BROWSER_MARK_SECONDS),
        )

    @get("/sign-in/token")
    async def show_token(request: AnyRequest) -> Response[bytes]:
        return page(
            "sign_in_token", **await offers(own_page(request.query_params.get("next", ""), HOME))
        )

    @post("/sign-in/token")
    async def sign_in_by_token(request: AnyRequest) -> Response[bytes]:
        then = own_page(await form_value(request, "next"), HOME)
        if people.center and not accepts_tokens(then):
            error = _(_TOKENS_CONNECT_NOTHING)
            return page("sign_in_token", 403, error=error, **await offers(then))
        session = await people.sign_in_by_token(await form_value(request, "token"))
        if session is None:
            error = _("That is not a member's token. A grant cannot sign in.")
            return page("sign_in_token", 401, error=error, **await offers(then))
        return see_other(then, cookies.set("session", session, SESSION_SECONDS))

    @post("/sign-out")
    async def sign_out(request: AnyRequest) -> Response[bytes]:
        await people.sign_out(cookies.read(request, "session"))
        then = own_page(await form_value(request, "next"))
        return see_other(sign_in_url(then), cookies.clear("session"))

    @get("/")
    async def home(request: AnyRequest) -> Response[bytes]:
        if people.owner is None:
            return see_other(HOME)  # A Center that runs alone has no /mcp to offer.
        visitor = await people.visitor(cookies.read(request, "session"))
        return page("home", person=visitor and visitor.person, mcp_url=f"{cookies.origin}/mcp")

    return [show, sign_in, show_token, sign_in_by_token, sign_out, home]
