import re
from urllib.parse import urlencode

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.errors import LimitReached
from gateway.people import People
from gateway.web.pages import AnyRequest, Cookies, form_value, page, see_other
from oauth.owner import SESSION_SECONDS

_BROWSER_MARK_SECONDS = 365 * 86400
_OWN_PAGE = re.compile(r"(/consent\?|/app/)[!-~]*|/password")


def sign_in_url(then: str) -> str:
    return f"/sign-in?{urlencode({'next': then})}"


def _own_page(path: str) -> str:
    """Only ever one of ours, so that signing in is no open redirect."""
    return path if _OWN_PAGE.fullmatch(path) else "/"


def sign_in_handlers(people: People, cookies: Cookies) -> list[ControllerRouterHandler]:
    @get("/sign-in")
    async def show(request: AnyRequest) -> Response[bytes]:
        return page("sign_in", next=_own_page(request.query_params.get("next", "")))

    @post("/sign-in")
    async def sign_in(request: AnyRequest) -> Response[bytes]:
        email, password = await form_value(request, "email"), await form_value(request, "password")
        then = _own_page(await form_value(request, "next"))
        try:
            signed_in = await people.sign_in(email, password, cookies.read(request, "browser"))
        except LimitReached as limit:
            error = str(limit)
            headers = {"retry-after": str(limit.retry_after)}
            return page("sign_in", 429, headers, next=then, email=email, error=error)
        if signed_in is None:
            error = "That e-mail address and password do not match."
            return page("sign_in", 401, next=then, email=email, error=error)
        return see_other(
            then,
            cookies.set("session", signed_in.session, SESSION_SECONDS),
            cookies.set("browser", signed_in.browser_mark, _BROWSER_MARK_SECONDS),
        )

    @post("/sign-out")
    async def sign_out(request: AnyRequest) -> Response[bytes]:
        await people.sign_out(cookies.read(request, "session"))
        then = _own_page(await form_value(request, "next"))
        return see_other(sign_in_url(then), cookies.clear("session"))

    @get("/")
    async def home(request: AnyRequest) -> Response[bytes]:
        person = await people.person(cookies.read(request, "session"))
        return page("home", person=person, mcp_url=f"{cookies.origin}/mcp")

    return [show, sign_in, sign_out, home]
