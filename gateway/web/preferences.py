"""Finds a browser's language and time zone, and lets a person choose another language."""

import re
from urllib.parse import quote, urlencode

from litestar import Request, Response, get
from litestar.datastructures import Cookie
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Receive, Scope, Send

from center.errors import Invalid
from gateway.web.language import ENGLISH, LANGUAGES, speaking
from gateway.web.pages import AnyRequest, see_other
from gateway.web.zone import in_zone

_LANGUAGE_COOKIE = "memories_language"
_ZONE_COOKIE = "memories_zone"  # static/zone.js sets it.
_COOKIE_SECONDS = 365 * 86400
_ON_THIS_SITE = re.compile(r"/(?![/\\])[!-~]*")
_BY_FIRST_SUBTAG = {tag.partition("-")[0]: tag for tag in LANGUAGES}


def with_preferences(app: ASGIApp) -> ASGIApp:
    """Answer in the browser's language and zone. What is written for programs stays English."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        # Programs post, and should not pay for parsing headers.
        if scope["type"] != ScopeType.HTTP or (scope["path"], scope["method"]) == ("/mcp", "POST"):
            await app(scope, receive, send)
            return
        request: AnyRequest = Request(scope)
        with speaking(_language_of(request)), in_zone(request.cookies.get(_ZONE_COOKIE, "")):
            await app(scope, receive, send)

    return answer


def _language_of(request: AnyRequest) -> str:
    if (chosen := request.cookies.get(_LANGUAGE_COOKIE, "")) in LANGUAGES:
        return chosen
    # A browser lists its languages in the order of preference.
    for wanted in request.headers.get("accept-language", "").lower().split(","):
        if known := _BY_FIRST_SUBTAG.get(re.split("[-;]", wanted.strip())[0]):
            return known
    return ENGLISH


def switch_url(request: AnyRequest, language: str) -> str:
    """Link to this page in another language."""
    query = request.scope["query_string"].decode("latin-1")
    here = quote(request.scope["path"]) + "?" * bool(query) + query
    return f"/language?{urlencode({'to': language, 'next': here})}"


@get("/language", include_in_schema=False)
async def switch_language(request: AnyRequest) -> Response[bytes]:
    language, then = (request.query_params.get(name, "") for name in ("to", "next"))
    if language not in LANGUAGES:
        raise Invalid("The languages are {languages}.", languages=", ".join(LANGUAGES))
    cookie = Cookie(_LANGUAGE_COOKIE, value=language, max_age=_COOKIE_SECONDS, httponly=True)
    return see_other(then if _ON_THIS_SITE.fullmatch(then) else "/", cookie)
