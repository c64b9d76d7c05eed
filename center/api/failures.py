"""Decides the status, code and headers of every HTTP error, and writes those under /v1."""

import logging
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException, InternalServerException, ValidationException
from sqlalchemy.exc import DBAPIError

from center import errors
from center.errors import CenterError
from center.messages import KeyedError, Phrase
from center.validation import in_words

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
_STATUSES_IN_WORDS = {
    HTTPStatus.BAD_REQUEST: Phrase("Bad Request."),
    HTTPStatus.NOT_FOUND: Phrase("Not Found."),
    HTTPStatus.METHOD_NOT_ALLOWED: Phrase("Method Not Allowed."),
}


class Failure(msgspec.Struct, frozen=True):
    error: str
    message: str


def status_of(error: CenterError) -> int:
    return next((STATUSES[kind] for kind in type(error).mro() if kind in STATUSES), 500)


@dataclass(frozen=True)
class Refusal:
    """What to answer to an error, whether as JSON or as a page."""

    status: int
    code: str
    message: KeyedError | Phrase
    headers: dict[str, str] = field(default_factory=dict)


def refusal_for(error: Exception) -> Refusal:
    """Decide the answer to any exception, and log it if the fault is the server's."""
    match error:
        case errors.LimitReached():
            return Refusal(429, error.code, error, {"retry-after": str(error.retry_after)})
        case CenterError():
            refusal = Refusal(status_of(error), error.code, error)
        case InternalServerException(detail="client disconnected prematurely"):
            return refusal_for(errors.Invalid("The body ended early."))
        case HTTPException() if error.status_code < 500:
            status = HTTPStatus(error.status_code)
            phrase = _STATUSES_IN_WORDS.get(status) or Phrase("{status}.", status=status.phrase)
            return Refusal(status, status.name.lower(), phrase, error.headers or {})
        case _:
            refusal = Refusal(500, "server_error", Phrase("Something went wrong on the server."))
    if refusal.status >= 500 and not isinstance(error, errors.Locked):
        logger.error("request failed", exc_info=error.__cause__ or error)
    return refusal


def respond_to_failure(request: Request[Any, Any, Any], error: Exception) -> Response[Failure]:
    refusal = refusal_for(_in_our_terms(request, error))
    headers = {"cache-control": "no-store", **refusal.headers}
    if refusal.status == 401:
        headers["www-authenticate"] = 'Bearer realm="memories"'
    failure = Failure(refusal.code, str(refusal.message))
    return Response(failure, status_code=refusal.status, headers=headers)


def _in_our_terms(request: Request[Any, Any, Any], error: Exception) -> Exception:
    match error:
        case ValidationException(extra=[{"key": name, "message": message}, *_]):
            return errors.Invalid("{reason}", reason=in_words(message, name))
        case HTTPException(status_code=413):
            limit = request.route_handler.resolve_request_max_body_size()
            return errors.TooLarge(
                "A request to this route is at most {limit:,} bytes.", limit=limit
            )
        case DBAPIError() | OSError():
            unavailable = errors.Unavailable("The vault's storage failed. Try again later.")
            unavailable.__cause__ = error
            return unavailable
    return error
