"""Any vault operation as the tool `vault_<operation>`, with a reply that a model can hold."""

from itertools import islice
from typing import Any

import msgspec
from msgspec import structs

from center.access.caller import Caller
from center.operations import OPERATIONS
from center.vault.operation import Operation
from mcp_tools.vault.arguments import Schema
from mcp_tools.vault.forgotten import run_guarded
from mcp_tools.vault.memory import DEFAULT_BUDGET, tokens
from mcp_tools.vault.replies import output_schema, reply_type
from mcp_tools.vault.tool import Runner

OPERATION_TOOLS = {f"vault_{name}": operation for name, operation in OPERATIONS.items()}
REACHING_OUT = ("vault_hook_set", "vault_hook_fire")
"""These make the server call a webhook."""


class _Cut(msgspec.Struct, frozen=True):
    """What a reply gains when it is cut, and all that is left if nothing fits."""

    truncated: bool = True
    notice: str = (
        "This reply was too long, so texts and lists were cut. Do not save it back. "
        "Ask for less, or use /v1/rpc for the whole."
    )


_CUT = structs.asdict(_Cut())
_ROOM = DEFAULT_BUDGET - tokens(_CUT)
_LONGEST_TEXT = 4 * _ROOM
_SHORTEST_TEXT = 64
_FIELDS_OF_A_RECORD = 48


def bounded_schema(operation: type[Operation[Any]]) -> Schema:
    """Of what `run_bounded` returns."""
    return output_schema(reply_type(operation), _Cut)


async def run_bounded(runner: Runner, caller: Caller, operation: Operation[Any]) -> dict[str, Any]:
    reply = whole = _as_object(await run_guarded(runner.run, caller, operation))
    # A smaller page keeps its cursor true, and a page that is cut would not.
    while (size := tokens(reply)) > _ROOM and (limit := _page_size(operation)) > 1:
        smaller = structs.replace(operation, limit=max(1, min(limit // 2, limit * _ROOM // size)))
        reply, operation = _as_object(await run_guarded(runner.run, caller, smaller)), smaller
    if size > _ROOM:
        return _cut(reply)
    return reply if reply is whole else reply | {"truncated": True}


def _page_size(operation: Operation[Any]) -> int:
    return 0 if operation.writes() else getattr(operation, "limit", None) or 0


def _as_object(result: object) -> dict[str, Any]:
    plain = msgspec.to_builtins(result)
    return plain if isinstance(plain, dict) else {"result": plain}


def _cut(reply: dict[str, Any]) -> dict[str, Any]:
    length = _LONGEST_TEXT
    while length >= _SHORTEST_TEXT:
        clipped: dict[str, Any] = _clipped(reply, length)
        if tokens(clipped) <= _ROOM:
            return clipped | _CUT
        length = length * 2 // 3
    return dict(_CUT)


def _clipped(value: object, length: int) -> Any:
    """Texts keep `length` characters, and collections a number of members in proportion."""
    members = length // _SHORTEST_TEXT
    if isinstance(value, str) and len(value) > length:
        return value[:length] + "…"
    if isinstance(value, list | tuple):
        return [_clipped(item, length) for item in value[:members]]
    if isinstance(value, dict):
        kept = islice(value.items(), max(members, _FIELDS_OF_A_RECORD))
        return {key: _clipped(item, length) for key, item in kept}
    return value
