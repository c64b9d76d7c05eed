"""The pages that register an account, and reset its password."""

from urllib.parse import quote, unquote

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.access.sessions import SESSION_SECONDS, NewSession
from center.accounts.registration import CODE_SECONDS, Registration
from center.errors import CenterError
from gateway.identity.people import People
from gateway.web.pages import AnyRequest, Cookies, form_value, page, refused, see_other
from gateway.web.sign_in import HOME, own_page

_MAX_COOKIE_LENGTH = 3500


def _preferred_locale(request: AnyRequest) -> str:
    return request.headers.get("accept-language", "").partition(",")[0].partition(";")[0]


def account_handlers(
    registration: Registration, people: People, cookies: Cookies
) -> list[ControllerRouterHandler]:
    accounts = registration.accounts

    def signed_in(session: NewSession, then: str = HOME) -> Response[bytes]:
        cookie = cookies.set("session", session.token, SESSION_SECONDS)
        return see_other(then, cookie, cookies.clear("next"))

    @get("/sign-up")
    async def show_sign_up(request: AnyRequest) -> Response[bytes]:
        then = own_page(request.query_params.get("next", ""), HOME)
        status = 200 if registration.is_open else 403
        return page("sign_up", status, registration=registration, next=then)

    @post("/sign-up")
    async def sign_up(request: AnyRequest) -> Response[bytes]:
        email, username = await form_value(request, "email"), await form_value(request, "username")
        then = own_page(await form_value(request, "next"), HOME)
        try:
            if registration.mode == "username":
                password = await form_value(request, "password")
                return signed_in(await registration.by_username(username, password), then)
            await registration.by_email(email, _preferred_locale(request))
        except CenterError as error:
            typed = {"email": email, "username": username, "next": then}
            return refused("sign_up", error, registration=registration, **typed)
        asked = page("verify", email=email.strip(), next=then, just_asked=True)
        # So that the mailed link, opened in this browser, goes on connecting the assistant.
        if len(kept := quote(then, safe="")) <= _MAX_COOKIE_LENGTH:
            asked.set_cookie(cookies.set("next", kept, CODE_SECONDS))
        return asked

    @get("/verify")
    async def show_verify(request: AnyRequest) -> Response[bytes]:
        email, code = (request.query_params.get(name, "") for name in ("email", "code"))
        then = own_page(unquote(cookies.read(request, "next")), HOME)
        return page("verify", email=email, code=code, next=then)

    @post("/verify")
    async def verify(request: AnyRequest) -> Response[bytes]:
        email, code = await form_value(request, "email"), await form_value(request, "code")
        then = own_page(await form_value(request, "next"), HOME)
        try:
            session = await registration.verify(email, code, await form_value(request, "password"))
        except CenterError as error:
            return refused("verify", error, email=email, code=code, next=then)
        return signed_in(session, then)

    @get("/reset")
    async def show_reset(request: AnyRequest) -> Response[bytes]:
        return page("reset", code=request.query_params.get("code", ""))

    @post("/reset")
    async def reset(request: AnyRequest) -> Response[bytes]:
        code = await form_value(request, "code")
        try:
            return signed_in(await accounts.reset(code, await form_value(request, "password")))
        except CenterError as error:
            return refused("reset", error, code=code)

    return [show_sign_up, sign_up, show_verify, verify, show_reset, reset]
