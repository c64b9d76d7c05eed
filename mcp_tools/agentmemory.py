"""A private AgentMemory server, reached through two of its REST routes and nothing else."""

import asyncio
import json
import logging
from collections.abc import Sequence
from contextlib import aclosing
from functools import lru_cache
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec
from mcp_types import CallToolResult, TextContent

from center.access.caller import Caller
from center.access.rights import Right
from center.compatibility.http_clients import as_transport
from center.ports import Clock
from mcp_tools.backend import Arguments, Description, ToolError

logger = logging.getLogger(__name__)

DEFAULT_TOOLS = ("memory_recall", "memory_smart_search", "memory_save")
TIMEOUT = 10.0
MAX_REPLY_BYTES = 2 * 1024 * 1024
_LIST_SECONDS = 30
_UNAVAILABLE = "memory backend unavailable"
_READERS = """
    recall smart_search file_history patterns sessions vision_search timeline profile relations
    graph_query team_feed frontier next facet_query verify lesson_recall insight_list slot_list
    slot_get commit_lookup commits
"""
_NEEDS = {
    **{f"memory_{name}": Right.READ for name in _READERS.split()},
    "memory_save": Right.WRITE,
    "memory_lesson_save": Right.WRITE,
}
_UNKNOWN_EFFECT = Right.READ | Right.WRITE | Right.DELETE
Shape = TypeVar("Shape")
_parsed_url = lru_cache(httpx.URL)  # Every call goes to one of two URLs.


class _Tool(msgspec.Struct, rename="camel"):
    name: str
    input_schema: dict[str, Any]
    description: str = ""


class _Listing(msgspec.Struct):
    tools: list[_Tool]


class _Text(msgspec.Struct):
    type: Literal["text"]
    text: str


class _Result(msgspec.Struct, rename="camel"):
    content: list[_Text]
    is_error: bool = False


class _Refusal(msgspec.Struct):
    error: str


class AgentMemory:
    """Forwards tool calls to AgentMemory.

    It sends through a bare transport, which has no cookies, redirects or decompression.
    """

    def __init__(
        self,
        http: httpx.AsyncBaseTransport,
        url: str,
        secret: str,
        allowlist: Sequence[str] | None,
        clock: Clock,
    ) -> None:
        self._http = as_transport(http)
        self._url = url
        self._headers = {
            b"authorization": f"Bearer {secret}".strip().encode(),
            b"accept": b"*/*",
            b"accept-encoding": b"identity",
            b"content-type": b"application/json",
            b"user-agent": b"Memories",
        }
        self._private = _private_strings(url, secret)
        self._allowlist = allowlist or DEFAULT_TOOLS
        self._clock = clock
        self._listing: list[_Tool] = []
        self._listed_until = 0.0

    def needs(self, name: str) -> Right | None:
        """Return the rights that a tool needs, or None if it is not on the allowlist.

        Upstream's own list is no guide, since it runs tools that it does not list.
        """
        return _NEEDS.get(name, _UNKNOWN_EFFECT) if name in self._allowlist else None

    async def describe(self) -> list[Description]:
        """List the allowed tools. They have no output schemas, as upstream answers in text."""
        if not 0 < self._listed_until - self._clock() <= _LIST_SECONDS:
            await self.check()
        return [
            Description(
                tool.name,
                tool.description,
                {key: value for key, value in tool.input_schema.items() if key != "$schema"},
                needs,
                destructive=Right.DELETE in needs,
            )
            for tool in self._listing
            if (needs := self.needs(tool.name))
        ]

    async def check(self) -> None:
        """Fetch the tool list, which proves that upstream is up and takes our secret."""
        listing = await self._request("GET", "tools", None, _Listing)
        if any(tool.input_schema.get("type") != "object" for tool in listing.tools):
            raise ToolError(_UNAVAILABLE)
        self._listing, self._listed_until = listing.tools, self._clock() + _LIST_SECONDS

    async def call(self, caller: Caller, name: str, arguments: Arguments) -> CallToolResult:
        body = {"name": name, "arguments": _for_upstream(arguments)}
        result = await self._request("POST", "call", body, _Result, self.needs(name) != Right.READ)
        return CallToolResult(
            content=[TextContent(text=part.text) for part in result.content],
            is_error=result.is_error,
        )

    async def _request(
        self, method: str, route: str, body: object, shape: type[Shape], writes: bool = False
    ) -> Shape:
        """Send a request and decode its reply. A retry could save twice, so there is none."""
        try:
            async with asyncio.timeout(TIMEOUT):
                status, reply = await self._exchange(method, route, body)
            if status == 400 and route == "call":
                raise ToolError(self._decode(reply, _Refusal).error[:1000])
            if status == 200:
                return self._decode(reply, shape)
            fault, may_have_run = f"status {status}", status >= 500
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, RecursionError) as error:
            fault = type(error).__name__
            may_have_run = not isinstance(error, httpx.ConnectError | httpx.InvalidURL)
        logger.warning("AgentMemory failed: %s", fault)
        if writes and may_have_run:
            raise ToolError(
                f"{_UNAVAILABLE}: the outcome of this write is unknown. "
                "Search for it before you try again."
            )
        raise ToolError(_UNAVAILABLE)

    async def _exchange(self, method: str, route: str, body: object) -> tuple[int, bytes]:
        url = _parsed_url(f"{self._url}/agentmemory/mcp/{route}")
        content = None if body is None else msgspec.json.encode(body)
        request = httpx.Request(method, url, content=content, headers=self._headers)
        async with aclosing(await self._http.handle_async_request(request)) as response:
            reply = bytearray()
            async for chunk in response.aiter_raw():
                reply += chunk
                if len(reply) > MAX_REPLY_BYTES:
                    raise ValueError("oversized")
        return response.status_code, bytes(reply)

    def _decode(self, reply: bytes, shape: type[Shape]) -> Shape:
        return msgspec.convert(self._redact(msgspec.json.decode(reply)), shape)

    def _redact(self, value: object) -> object:
        if isinstance(value, dict):
            return {self._redact(key): self._redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._redact(item) for item in value]
        if isinstance(value, str):
            for private in self._private:
                value = value.replace(private, "[redacted]")
        return value


def _private_strings(url: str, secret: str) -> list[str]:
    """List the strings to redact from replies, longest first, both plain and JSON-escaped."""
    parts = urlsplit(url)
    # A one-word host, or a bare address, is also something that people write in their notes.
    host = parts.hostname or ""
    names = [parts.netloc] if parts.port else []
    names += [host] if "." in host and not host[-1].isdigit() else []
    plain = {secret, url, *names}
    escaped = {json.dumps(text)[1:-1] for text in plain}
    slashed = {text.replace("/", r"\/") for text in escaped}
    return sorted(plain | escaped | slashed, key=len, reverse=True)


def _for_upstream(arguments: Arguments) -> Arguments:
    """Convert or refuse the arguments that upstream would drop or crash on."""
    prepared = {name: value for name, value in arguments.items() if value is not None}
    for name in prepared.keys() & {"concepts", "files", "expandIds"}:
        if isinstance(items := prepared[name], list):
            prepared[name] = ",".join(map(str, items))
    limit = prepared.get("limit", 1)
    if isinstance(limit, bool) or not isinstance(limit, int | float) or limit < 1 or limit % 1:
        raise ToolError("`limit` must be a whole number, 1 or more.")
    return prepared
