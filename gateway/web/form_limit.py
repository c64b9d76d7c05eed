"""A URL-encoded form is parsed all at once, on the event loop, into thirty times its size."""

from litestar import Request
from litestar.enums import RequestEncodingType
from litestar.types import ASGIApp, Receive, ReceiveMessage, Scope, Send

from center.errors import TooLarge

MAX_ENCODED_BYTES = 1024 * 1024


def limit_encoded_forms(app: ASGIApp) -> ASGIApp:
    """The pages that take more send it as multipart, which is read as it comes."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counting() -> ReceiveMessage:
            nonlocal size
            event = await receive()
            size += len(event["body"]) if event["type"] == "http.request" else 0
            if size > MAX_ENCODED_BYTES:
                raise TooLarge("A URL-encoded form is at most 1 MiB. Send more as multipart.")
            return event

        is_encoded = Request(scope).content_type[0] == RequestEncodingType.URL_ENCODED
        await app(scope, counting if is_encoded else receive, send)

    return limited
