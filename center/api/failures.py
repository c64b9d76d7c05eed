"""The one place where an error under /v1 becomes a status."""

import logging
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException, InternalServerException, ValidationException
from sqlalchemy.exc import DBAPIError

from center import errors
from center.errors import CenterError

logger = logging.getLogger(__name__)

STATUSES: dict[type[CenterError], int] = {
    errors.Invalid: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Corrupt: 409,
    errors.TooLarge: 413,
    errors.Malformed: 422,
    errors.LimitReached: 429,
    errors.Unavailable: 503,
}


class Failure(msgspec.Struct, frozen=True):
    error: str
    message: str


def status_of(error: CenterError) -> int:
    return next((STATUSES[kind] for kind in type(error).mro() if kind in STATUSES), 500)


def respond_to_failure(request: Request[Any, Any, Any], error: Exception) -> Response[Failure]:
    error = _in_our_terms(request, error)
    headers = {"cache-control": "no-store"}
    if isinstance(error, CenterError):
        status = status_of(error)
        failure = Failure(error.code, str(error))
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status = HTTPStatus(error.status_code)
        failure = Failure(status.name.lower(), f"{status.phrase}.")
        headers |= error.headers or {}
    else:
        status, failure = 500, Failure("server_error", "Something went wrong on the server.")
    if status >= 500 and not isinstance(error, errors.Locked):
        logger.error("request failed", exc_info=error.__cause__ or error)
    if isinstance(error, errors.LimitReached):
        headers["retry-after"] = str(error.retry_after)
    if status == 401:
        headers["www-authenticate"] = 'Bearer realm="memories"'
    return Response(failure, status_code=status, headers=headers)


def _in_our_terms(request: Request[Any, Any, Any], error: Exception) -> Exception:
    match error:
        case ValidationException(extra=[{"key": name, "message": message}, *_]):
            return errors.Invalid(f"`{name}`: {message[:300]}.")
        case HTTPException(status_code=413):
            limit = request.route_handler.resolve_request_max_body_size()
            return errors.TooLarge(f"A request to this route is at most {limit:,} bytes.")
        case InternalServerException(detail="client disconnected prematurely"):
            return errors.Invalid("The body ended early.")
        case DBAPIError() | OSError():
            unavailable = errors.Unavailable("The vault's storage failed. Try again later.")
            unavailable.__cause__ = error
            return unavailable
    return error
