"""The one place where an exception becomes an HTTP response, outside the Center's /v1."""

import logging
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException, PermissionDeniedException
from sqlalchemy.exc import DBAPIError

from center.api import failures as center_failures
from center.errors import Locked, Unavailable
from gateway.web.pages import AnyRequest, page
from oauth.errors import BadAuthorization, RateLimited

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Failure:
    status: int
    code: str
    message: str
    headers: dict[str, str] = field(default_factory=dict)


def _failure(error: Exception) -> _Failure:
    match error:
        case RateLimited():
            return _Failure(
                429, "rate_limited", str(error), {"retry-after": str(error.retry_after)}
            )
        case BadAuthorization():
            return _Failure(400, "invalid_request", str(error))
        case Locked():
            return _Failure(503, "temporarily_unavailable", str(error))
        case PermissionDeniedException():
            return _Failure(403, "forbidden", "This form has expired. Go back, reload, and retry.")
        case HTTPException() if error.status_code < 500:
            status = HTTPStatus(error.status_code)
            return _Failure(status, status.name.lower(), f"{status.phrase}.", error.headers or {})
    logger.error("request failed", exc_info=error.__cause__ or error)
    if isinstance(error, Unavailable | DBAPIError | OSError):
        message = str(error) if isinstance(error, Unavailable) else "Storage is unavailable."
        return _Failure(503, "temporarily_unavailable", message, {"retry-after": "5"})
    return _Failure(500, "server_error", "Something went wrong on the server.")


def respond_to_failure(request: AnyRequest, error: Exception) -> Response[Any]:
    if request.scope["path"].split("/")[1:2] == ["v1"]:
        return center_failures.respond_to_failure(request, error)
    failure = _failure(error)
    handler = request.scope.get("route_handler")
    if not (cookies := handler and handler.opt.get("cookies")):
        body = {"error": failure.code, "error_description": failure.message}
        headers = {"cache-control": "no-store", **failure.headers}
        return Response(body, status_code=failure.status, headers=headers)
    response = page("problem", failure.status, failure.headers, message=failure.message)
    if isinstance(error, PermissionDeniedException) and cookies.read(request, "csrf"):
        # Litestar would keep offering a token that an earlier secret signed.
        response.set_cookie(cookies.clear("csrf"))
    return response
