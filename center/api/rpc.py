"""/v1/rpc: any declared operation, as one JSON object."""

from functools import cache
from typing import Any

import msgspec
from litestar import Router

from center import wire
from center.access.caller import Caller
from center.access.rights import Right
from center.api.calls import Call, decode_request, post
from center.center import Center
from center.errors import Forbidden
from center.operations import OPERATIONS
from center.vault.operation import Operation

MAX_BODY_BYTES = 24 * 1024 * 1024


class Envelope(msgspec.Struct, frozen=True):
    op: str
    vault: str | None = None


@cache
def on_the_wire(operation: type[Operation[Any]]) -> type[msgspec.Struct]:
    """The operation's own fields, and `vault`."""
    return msgspec.defstruct(
        operation.__name__,
        [("vault", str | None, None)],
        bases=(operation,),
        namespace={"__doc__": operation.__doc__},
        tag=operation.op(),
        kw_only=True,
    )


def declared(envelope: Envelope) -> type[Operation[Any]]:
    if envelope.op not in OPERATIONS:
        raise Forbidden("That is not a vault operation.")
    return OPERATIONS[envelope.op]


def read_operation(body: bytes, envelope: Envelope, rights: Right) -> Operation[Any]:
    operation = declared(envelope)
    # The dispatcher decides. Asked here too, since no mended field would get past it.
    if operation.needs not in rights:
        raise Forbidden(
            "`{operation}` needs {needed} rights.",
            operation=operation.op(),
            needed=operation.needs.describe(),
        )
    given = decode_request(body, on_the_wire(operation))
    return operation(**{name: getattr(given, name) for name in operation.__struct_fields__})


def rpc_routes(center: Center) -> Router:
    @post("/rpc", request_max_body_size=MAX_BODY_BYTES)
    async def run_operation(request: Call) -> Any:
        """Run one operation on the bearer's vault. The reply is its result."""
        caller = Caller.of(request.user)
        await center.store.require_unlocked()
        body = await request.body()
        envelope = wire.decode(body, Envelope)
        request.user.content_vault(envelope.vault)
        return await center.dispatcher.run(caller, read_operation(body, envelope, caller.rights))

    return Router("/", route_handlers=[run_operation], tags=["Content"])
