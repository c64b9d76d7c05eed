"""/v1/rpc: any declared operation, as one JSON object."""

from functools import cache
from typing import Any

import msgspec
from litestar import Router

from center import wire
from center.access.caller import Caller
from center.api.calls import Call, post
from center.center import Center
from center.errors import Forbidden
from center.operations import OPERATIONS
from center.vault.operation import Operation

MAX_BODY_BYTES = 24 * 1024 * 1024


class _Envelope(msgspec.Struct, frozen=True):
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


def rpc_routes(center: Center) -> Router:
    @post("/rpc", request_max_body_size=MAX_BODY_BYTES)
    async def run_operation(request: Call) -> Any:
        """Run one operation on the bearer's vault. The reply is its result."""
        caller = Caller.of(request.user)
        await center.store.require_unlocked()
        body = await request.body()
        envelope = wire.decode(body, _Envelope)
        request.user.content_vault(envelope.vault)
        operation = OPERATIONS.get(envelope.op)
        if operation is None:
            raise Forbidden("That is not a vault operation.")
        # The dispatcher decides. Asked here too, since no mended field would get past it.
        if operation.needs not in caller.rights:
            raise Forbidden(f"`{operation.op()}` needs {operation.needs.describe()} rights.")
        given = wire.decode(body, on_the_wire(operation))
        fields = {name: getattr(given, name) for name in operation.__struct_fields__}
        return await center.dispatcher.run(caller, operation(**fields))

    return Router("/", route_handlers=[run_operation], tags=["Content"])
