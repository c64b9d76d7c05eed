"""Makes a form take effect once, however often the browser sends it.

Each form carries a random token. Requests with one token take turns, and one that repeats an
earlier one, field for field, gets that one's reply. Replies are remembered by this process alone.
"""

import asyncio
import hashlib
import secrets
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import msgspec
from cachetools import LRUCache
from litestar import Request, Response
from litestar.datastructures import UploadFile
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from center.store.keys import seal, unseal

AnyResponse = TypeVar("AnyResponse", bound=Response[Any])

MAX_REMEMBERED_BYTES = 8 * 1024 * 1024
_MAX_REPLY_BYTES = 256 * 1024
_ENTRY_BYTES = 300
_TOKEN_FIELD = "_submission"
_FINAL_HEADER = "x-submitted-once"
# Repeating these does no harm, but a repeated session or authorization code may be a dead one.
_ALWAYS_RUN = ("/sign-in", "/sign-out", "/consent")


def new_token() -> str:
    return secrets.token_urlsafe(16)


def final(page: AnyResponse) -> AnyResponse:
    """Mark a page of the app that reports a change, so that a second click gets it too.

    A redirect needs no mark. Other pages are made anew: Reveal, codes, previews and exports.
    """
    page.set_header(_FINAL_HEADER, "true")
    return page


@dataclass
class _Reply:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes = b""

    async def send_to(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": False})


class _Replies:
    """The latest replies. One may set a session, so only its own request can decrypt it."""

    def __init__(self) -> None:
        self._sealed = LRUCache[bytes, bytes](
            MAX_REMEMBERED_BYTES, lambda sealed: len(sealed) + _ENTRY_BYTES
        )

    def find(self, fingerprint: bytes) -> _Reply | None:
        name, key = fingerprint[:32], fingerprint[32:]
        sealed = self._sealed.get(name)
        return msgspec.msgpack.decode(unseal(key, sealed, name), type=_Reply) if sealed else None

    def keep(self, fingerprint: bytes, reply: _Reply) -> None:
        name, key = fingerprint[:32], fingerprint[32:]
        if len(reply.body) <= _MAX_REPLY_BYTES:
            self._sealed[name] = seal(key, msgspec.msgpack.encode(reply), name)


class Submissions:
    """Its `once` is the middleware. It comes after the CSRF check, which has read the form."""

    def __init__(self, session_cookie: str) -> None:
        self._session_cookie = session_cookie
        self._replies = _Replies()
        self._turns = WeakValueDictionary[str, asyncio.Lock]()

    def once(self, app: ASGIApp) -> ASGIApp:
        async def submit(scope: Scope, receive: Receive, send: Send) -> None:
            request = Request[Any, Any, Any](scope, receive)
            is_guarded = request.method == "POST" and not scope["path"].startswith(_ALWAYS_RUN)
            token = (await request.form()).get(_TOKEN_FIELD) if is_guarded else None
            if not (token and isinstance(token, str)):
                await app(scope, receive, send)
            elif reply := await self._in_turn(app, request, token, send):
                await reply.send_to(send)

        return submit

    async def _in_turn(
        self, app: ASGIApp, request: Request[Any, Any, Any], token: str, send: Send
    ) -> _Reply | None:
        """Give the reply that is remembered. Any other goes straight to `send`."""
        in_app = request.scope["path"].startswith("/app/")
        # Outside the app, the first reply may have set a session before the second click.
        session = request.cookies.get(self._session_cookie, "") if in_app else ""
        reply: _Reply | None = None

        async def hold_back(message: Message) -> None:
            nonlocal reply
            if message["type"] == "http.response.start":
                started = _Reply(message["status"], list(message["headers"]))
                reply = started if _is_final(started, in_app=in_app) else None
            elif reply and message["type"] == "http.response.body":
                reply.body += message["body"]
            if reply is None:
                await turn.aclose()  # A long download keeps nobody waiting.
                await send(message)

        async with AsyncExitStack() as turn:
            await turn.enter_async_context(self._turns.setdefault(token, asyncio.Lock()))
            fingerprint = await _fingerprint(request, session)
            if earlier := self._replies.find(fingerprint):
                return earlier
            await app(request.scope, request.receive, hold_back)
            if reply:
                self._replies.keep(fingerprint, reply)
        return reply


def _is_final(reply: _Reply, *, in_app: bool) -> bool:
    """Say whether the form did its work. A refusal never did, so it can be sent again."""
    is_marked = _FINAL_HEADER.encode() in dict(reply.headers)
    return reply.status == 303 or (reply.status == 200 and (is_marked or not in_app))


async def _fingerprint(request: Request[Any, Any, Any], session: str) -> bytes:
    """Hash all that was sent. Among the fields is the CSRF token, which is one browser's own."""
    parts: list[object] = [request.scope["path"], request.scope["query_string"], session]
    for name, value in (await request.form()).multi_items():
        if isinstance(value, UploadFile):
            digest = await asyncio.to_thread(hashlib.file_digest, value.file, "sha256")
            await value.seek(0)
            parts.append((name, value.filename, digest.digest()))
        else:
            parts.append((name, value))
    return hashlib.sha512(msgspec.msgpack.encode(parts)).digest()
