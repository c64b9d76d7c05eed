"""Streamable HTTP, stateless and with JSON replies, around the SDK's request runner.

The SDK's own transport refuses batches and some clients' Accept headers, cannot answer a call
with 403, and builds a session for each request of the 2025 revisions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import mcp_types as types
import msgspec
import pydantic_core
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from center.json_limit import has_too_many_parts
from gateway.mcp.attachments import tool_behind
from gateway.mcp.server import HTTP_VERSIONS, call_tool, sdk_server
from gateway.mcp.session import Session
from gateway.patches import mcp_runner
from mcp_tools.vault.arguments import MAX_PARTS

MAX_BATCH = 50
_BATCHING_VERSION = "2025-03-26"  # Also what a request with no version header is taken to speak.
_PLAIN_CALL = {"name", "arguments", "_meta"}
RequestId = str | int


class Message(msgspec.Struct, frozen=True):
    jsonrpc: str
    method: str | None = None
    """None in a client's response, which a server that asks nothing can only acknowledge."""
    id: RequestId | msgspec.UnsetType = msgspec.UNSET
    params: dict[str, Any] | None = None
    result: Any = msgspec.UNSET
    error: Any = msgspec.UNSET

    @property
    def tool(self) -> str | None:
        name = (self.params or {}).get("name") if self.method == "tools/call" else None
        return name if isinstance(name, str) else None


class _Identified(msgspec.Struct):
    id: RequestId


class Rejected(Exception):
    def __init__(
        self, code: int, message: str, data: object = None, request_id: RequestId | None = None
    ) -> None:
        self.body = _error(request_id, types.ErrorData(code=code, message=message, data=data))


@dataclass(frozen=True)
class Post:
    messages: list[Message]
    is_batch: bool
    version: str
    envelope: mcp_runner.Envelope | None = None


async def exchange(
    session: Session,
    body: bytes,
    headers: Sequence[tuple[str, str]],
    admit: Callable[[Sequence[str | None]], None],
) -> tuple[int, object]:
    """Answer one POST to /mcp. Returns the HTTP status, and the body if there is one.

    Before anything runs, `admit` sees the tool that each message calls, and may raise.
    """
    try:
        if repeated := mcp_runner.check_headers(headers):
            raise Rejected(repeated.code, repeated.message)
        post = _read_post(body, dict(headers))
    except Rejected as rejection:
        return 400, rejection.body | _id_in(body)
    admit([each.tool or tool_behind(each.method, each.params or {}) for each in post.messages])
    return await _answer(session, post)


def _id_in(body: bytes) -> dict[str, RequestId]:
    """The id of a refused request, if it can be read. The other members are skipped, not built."""
    try:
        return {"id": msgspec.json.decode(body, type=_Identified).id}
    except (ValueError, RecursionError):
        return {}


def _read_post(body: bytes, headers: Mapping[str, str]) -> Post:
    if has_too_many_parts(body, MAX_PARTS):
        raise Rejected(types.INVALID_REQUEST, f"A request's JSON has at most {MAX_PARTS:,} parts")
    try:
        decoded = pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError:
        raise Rejected(types.PARSE_ERROR, "Parse error") from None
    version = headers.get("mcp-protocol-version", _BATCHING_VERSION)
    if isinstance(decoded, list):
        if version != _BATCHING_VERSION or not 1 <= len(decoded) <= MAX_BATCH:
            raise Rejected(
                types.INVALID_REQUEST,
                f"Only {_BATCHING_VERSION} has batches, of 1 to {MAX_BATCH} messages",
            )
        return Post([_message(item) for item in decoded], True, version)
    message = _message(decoded)
    meta = (message.params or {}).get("_meta")
    has_envelope = isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta
    is_request = message.id is not msgspec.UNSET
    if version in HANDSHAKE_PROTOCOL_VERSIONS and not (has_envelope and is_request):
        return Post([message], False, version)
    unsupported = mcp_runner.check_version(version)
    if is_request and (has_envelope or not unsupported):
        verdict = mcp_runner.read_envelope(decoded, headers)
        if isinstance(verdict, mcp_runner.Envelope):
            return Post([message], False, version, verdict)
        unsupported = verdict
    if unsupported:
        data = unsupported.data
        # A handshake revision is refused only in an envelope. To offer it back would make a loop.
        if unsupported.code == types.UNSUPPORTED_PROTOCOL_VERSION and version not in HTTP_VERSIONS:
            data = {"supported": HTTP_VERSIONS, "requested": version}
        raise Rejected(unsupported.code, unsupported.message, data)
    return Post([message], False, version)


async def _answer(session: Session, post: Post) -> tuple[int, object]:
    replies: list[dict[str, Any]] = []
    for message in post.messages:
        if message.method is None or message.id is msgspec.UNSET:
            continue
        try:
            if message.tool and message.params and message.params.keys() <= _PLAIN_CALL:
                result = await _call(session, post, message.params)
            else:
                result = await mcp_runner.run_request(
                    sdk_server(),
                    session,
                    version=post.version,
                    envelope=post.envelope,
                    request_id=message.id,
                    method=message.method,
                    params=message.params,
                )
        except Exception as raised:
            error = mcp_runner.error_for(raised)
            replies.append(_error(message.id, error))
            if post.envelope and error.code == types.METHOD_NOT_FOUND:
                return 404, replies[0]
            if post.envelope and _faults_the_envelope(raised):
                return 400, replies[0]
        else:
            replies.append({"jsonrpc": "2.0", "id": message.id, "result": result})
    if not replies:
        return 202, None
    return 200, replies if post.is_batch else replies[0]


async def _call(session: Session, post: Post, params: Mapping[str, Any]) -> dict[str, Any]:
    """Call a tool without the SDK's runner, which validates a call thrice and its result too."""
    validate_client_request("tools/call", post.version, params)
    called = await call_tool(session, params["name"], params.get("arguments"))
    result: dict[str, Any] = {
        "content": [part.model_dump(exclude_none=True) for part in called.content],
        "isError": called.is_error,
    }
    if called.structured_content is not None:
        result["structuredContent"] = called.structured_content
    if post.envelope:
        result |= {"resultType": "complete", "_meta": _stamp()}
    return result


@cache
def _stamp() -> dict[str, Any]:
    return {types.SERVER_INFO_META_KEY: sdk_server().server_info_stamp}


def _faults_the_envelope(raised: Exception) -> bool:
    faults = raised.errors() if isinstance(raised, pydantic_core.ValidationError) else []
    return any(fault["loc"][:2] == ("params", "_meta") for fault in faults)


def _message(decoded: object) -> Message:
    try:
        message = msgspec.convert(decoded, Message)
    except msgspec.ValidationError:
        message = Message("")
    is_response = message.result is not msgspec.UNSET or message.error is not msgspec.UNSET
    if message.jsonrpc != "2.0" or (message.method is None and not is_response):
        raise Rejected(types.INVALID_REQUEST, "The body is not a JSON-RPC 2.0 message")
    return message


def _error(request_id: RequestId | None, error: types.ErrorData) -> dict[str, Any]:
    """An error reply. An unknown id is left out: no revision of MCP allows JSON-RPC's null."""
    known = {} if request_id is None else {"id": request_id}
    return {"jsonrpc": "2.0", **known, "error": error.model_dump(exclude_none=True)}
