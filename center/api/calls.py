"""What every route shares: its bearer is checked first, and its body is then read strictly."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import litestar
from litestar import Request
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.types import ControllerRouterHandler, Guard

from center import wire
from center.access.principal import Principal
from center.errors import TooLarge, Unauthenticated
from center.json_limit import has_too_many_parts

MAX_PARTS = 1_000_000

Routes = list[ControllerRouterHandler]
Connection = ASGIConnection[Any, Principal, Any, Any]

post = partial(litestar.post, status_code=200)
delete = partial(litestar.delete, status_code=200)


class Call(Request[Principal, Any, Any]):
    """Litestar's own decoding would take "5" for 5, and tell no wrong shape from a bad value."""

    async def body(self) -> bytes:
        # Some editors and shells start UTF-8 with a byte order mark (RFC 8259 §8.1).
        return (await super().body()).removeprefix(b"\xef\xbb\xbf") or b"{}"

    async def json(self) -> Any:
        shape = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        return decode_request(await self.body(), shape)


def decode_request(body: bytes, shape: type[wire.Shape]) -> wire.Shape:
    if has_too_many_parts(body, MAX_PARTS):
        raise TooLarge(
            "A request's JSON has at most {limit:,} parts. Send less at a time.", limit=MAX_PARTS
        )
    return wire.decode(body, shape)


def bearer_of(connection: Connection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Unauthenticated("Send a token, as `Authorization: Bearer TOKEN`.")
    return token.strip()


def bearer_guard(authenticate: Callable[[str], Awaitable[Principal]]) -> Guard:
    async def guard(connection: Connection, _: BaseRouteHandler) -> None:
        connection.scope["user"] = await authenticate(bearer_of(connection))

    return guard


async def operator_only(connection: Connection, _: BaseRouteHandler) -> None:
    connection.user.require_operator()
