"""The pages that register an account, and reset its password."""

from urllib.parse import quote, unquote

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.access.sessions import SESSION_SECONDS, NewSession
from center.accounts.registration import CODE_SECONDS, Registration
from center.errors import CenterError
from gateway.identity.people import People
from gateway.mail.letters import language_of
from gateway.web.language import current_language
from gateway.web.pages import AnyRequest, Cookies, form_value, page, refused, see_other
from gateway.web.password import new_password
from gateway.web.sign_in import HOME, own_page

_MAX_COOKIE_LENGTH = 3500


def _mail_locale(request: AnyRequest) -> str:
    """The page's language, unless the browser asks for one that only the mail is written in."""
    asked = request.headers.get("accept-language", "").partition(",")[0].partition(";")[0]
    is_chinese = language_of(asked).startswith("zh")
    return asked if is_chinese == current_language().startswith("zh") else current_language()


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
                password = await new_password(request)
                return signed_in(await registration.by_username(username, password), then)
            await registration.by_email(email, _mail_locale(request))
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
        if email and code and not await registration.can_verify(email, code):
            return page("verify", 410, is_spent=True, next=then)
        return page("verify", email=email, code=code, next=then)

    @post("/verify")
    async def verify(request: AnyRequest) -> Response[bytes]:
        email, code = await form_value(request, "email"), await form_value(request, "code")
        then = own_page(await form_value(request, "next"), HOME)
        try:
            session = await registration.verify(email, code, await new_password(request))
        except CenterError as error:
            return refused("verify", error, email=email, code=code, next=then)
        return signed_in(session, then)

    @get("/reset")
    async def show_reset(request: AnyRequest) -> Response[bytes]:
        code = request.query_params.get("code", "")
        if code and not await accounts.can_reset(code):
            return page("reset", 410, is_spent=True)
        return page("reset", code=code)

    @post("/reset")
    async def reset(request: AnyRequest) -> Response[bytes]:
        code = await form_value(request, "code")
        try:
            return signed_in(await accounts.reset(code, await new_password(request)))
        except CenterError as error:
            return refused("reset", error, code=code, is_spent=not await accounts.can_reset(code))

    return [show_sign_up, sign_up, show_verify, verify, show_reset, reset]
