"""Writes an error outside /v1 as a page or as OAuth's JSON."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from litestar import Response
from litestar.exceptions import HTTPException, InternalServerException, PermissionDeniedException
from sqlalchemy.exc import DBAPIError

from center.api import failures as center_failures
from center.api.failures import Refusal, refusal_for
from center.errors import Forbidden, Invalid, LimitReached, Locked, Unauthenticated, Unavailable
from center.messages import Phrase
from gateway.web.app.upload_reader import too_much
from gateway.web.language import _, translated
from gateway.web.pages import AnyRequest, page, see_other
from gateway.web.sign_in import sign_in_url
from oauth.errors import BadAuthorization, RateLimited

_OAUTH_CODES = {429: "rate_limited", 500: "server_error", 503: "temporarily_unavailable"}
_DID_NOT_WORK, _NOTHING_HERE = Phrase("That did not work"), Phrase("Nothing here")
_HEADLINES = {
    401: Phrase("You are signed out"),
    403: Phrase("That is not allowed"),
    404: _NOTHING_HERE,
    413: Phrase("That is too large"),
    503: Phrase("Not available just now"),
}
_NOT_A_PAGE = {
    401: (
        Phrase("This address is for assistants"),
        Phrase(
            "Add it to your assistant as an MCP server. "
            "The assistant will bring you back to sign in."
        ),
    ),
    404: (
        _NOTHING_HERE,
        Phrase("There is no page at this address. Check it for a typing mistake."),
    ),
    405: (_NOTHING_HERE, Phrase("This address is for programs and forms. It has no page to show.")),
}


def wants_a_page(method: str, headers: Mapping[str, str]) -> bool:
    """Whether a browser is opening the address. Each names HTML first when it does."""
    return method == "GET" and headers.get("accept", "").startswith("text/html")


def _refusal(error: Exception) -> Refusal:
    """Decide as /v1 does, but with the codes that OAuth clients know."""
    refusal = refusal_for(_in_our_terms(error))
    if refusal.status == 503 and not isinstance(error, Locked):
        refusal = replace(refusal, headers={"retry-after": "5"})
    if refusal.status == 400 and isinstance(error, BadAuthorization | InternalServerException):
        return replace(refusal, code="invalid_request")
    return replace(refusal, code=_OAUTH_CODES.get(refusal.status, refusal.code))


def _in_our_terms(error: Exception) -> Exception:
    match error:
        case RateLimited():
            return LimitReached("{reason}", error.retry_after, reason=error)
        case BadAuthorization():
            return Invalid("{reason}", reason=error)
        case PermissionDeniedException():
            return Forbidden("This form has expired. Go back, reload, and retry.")
        case DBAPIError() | OSError():
            unavailable = Unavailable("Storage is unavailable.")
            unavailable.__cause__ = error
            return unavailable
    return error


def respond_to_failure(request: AnyRequest, error: Exception) -> Response[Any]:
    area = request.scope["path"].split("/")[1:2]
    if area == ["v1"]:
        return center_failures.respond_to_failure(request, error)
    failure = _refusal(error)
    handler = request.scope.get("route_handler")
    cookies = handler and handler.opt.get("cookies")
    has_pages = "/" in request.app.route_handler_method_map
    if area == ["app"] and has_pages:
        response = _app_page(request, error, failure)
    elif cookies:
        response = page(
            "problem", failure.status, failure.headers, message=translated(failure.message)
        )
    elif area == ["app"] or wants_a_page(request.method, request.headers):
        usual = _DID_NOT_WORK, failure.message
        headline, message = map(translated, _NOT_A_PAGE.get(failure.status, usual))
        words = {"headline": headline, "message": message, "has_pages": has_pages}
        response = page("lost", failure.status, failure.headers, **words)
    else:
        body = {"error": failure.code, "error_description": str(failure.message)}
        headers = {"cache-control": "no-store", **failure.headers}
        return Response(body, status_code=failure.status, headers=headers)
    if isinstance(error, PermissionDeniedException) and cookies and cookies.read(request, "csrf"):
        # Litestar would keep offering a token that an earlier secret signed.
        response.set_cookie(cookies.clear("csrf"))
    return response


def _app_page(request: AnyRequest, error: Exception, failure: Refusal) -> Response[Any]:
    status = failure.status
    words = {
        "headline": translated(_HEADLINES.get(status, _DID_NOT_WORK)),
        "message": translated(failure.message),
    }
    if isinstance(error, HTTPException) and status == 413:
        words["message"] = _(
            "That is more than this form takes. A note or a file is at most 16 MiB."
        )
        if request.scope["path"].startswith("/app/transfer/"):
            words["message"] = translated(too_much())
    if isinstance(error, Unauthenticated):
        if request.method == "GET" and "hx-request" not in request.headers:
            query = request.scope["query_string"].decode("latin-1")
            path = quote(request.scope["path"].removeprefix("/app").strip("/"))
            return see_other(sign_in_url(f"/app/{path}{'?' * bool(query)}{query}"))
        # A redirect would throw away what the person typed.
        return page("app/outside", status, None, sign_in=sign_in_url("/app/"), **words)
    if (ctx := request.state.get("ctx")) and not isinstance(error, PermissionDeniedException):
        response: Response[Any] = ctx.page("problem", status, **words)
        response.headers.update(failure.headers)
        return response
    return page("app/outside", status, failure.headers, **words)
