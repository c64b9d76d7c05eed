"""Uvicorn's HTTP protocol, with limits on how large, how slow and how many requests may be.

Uvicorn has no settings for these, and an ASGI app sees a request only once its head has arrived. So
this subclasses its undocumented protocol class.
"""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 200
MAX_PATH_BYTES = 2048
MAX_PIPELINED = 16
MAX_CONNECTIONS = 900  # Many systems let a process open 1,024 files, and the stores need some.
MAX_BYTES_IN_FLIGHT = 128 * 1024**2
MAX_UNREAD_BYTES = 256 * 1024**2
PATIENCE_SECONDS = 10.0
MIN_BYTES_A_SECOND = 1024

_SMALL_BODY_BYTES = 64 * 1024
_HEAD_TOO_LARGE = f"A request has at most {MAX_HEADERS} headers, of 64 KiB in all."
_BUSY = "The server is busy. Try again shortly."


class LimitedHttp(HttpToolsProtocol):
    """A request that is still arriving must bring 10 KiB in every ten seconds."""

    _in_head = _in_request = True
    _body_bytes = _recent_bytes = _unread_bytes = 0
    _framing_bytes = 0
    """The size of the head, or of what has come since the body's last byte, such as trailers."""
    _heard_at = 0.0
    _watch: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._heard_at = self.loop.time()
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()
        self._keep_watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Blank lines start no message, yet they stop Uvicorn's idle timer.
        self._in_request = True
        self._heard_at = self.loop.time()
        self._framing_bytes += len(data)
        super().data_received(data)
        if self._framing_bytes > MAX_HEAD_BYTES:
            self._refuse(431, _HEAD_TOO_LARGE)
        elif self._in_request and self._has_no_room():
            self._refuse(503, _BUSY)
        elif self._in_request:
            self._recent_bytes += len(data)
            self._keep_watch()

    def on_header(self, name: bytes, value: bytes) -> None:
        # Uvicorn would add a trailer to the headers, where no proxy has vetted it.
        if self._in_head and len(self.headers) <= MAX_HEADERS:
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        if len(self.url.partition(b"?")[0]) > MAX_PATH_BYTES:
            self._refuse(414, "A request's path is at most 2 KiB.")
        elif size > MAX_HEAD_BYTES or len(self.headers) > MAX_HEADERS:
            self._refuse(431, _HEAD_TOO_LARGE)
        elif len(self.pipeline) >= MAX_PIPELINED:
            self.transport.close()  # A refusal would be taken for the reply to an earlier one.
        elif not self.transport.is_closing():
            super().on_headers_complete()
        self._in_head, self._in_request = False, True
        self._framing_bytes = self._body_bytes = 0

    def on_body(self, body: bytes) -> None:
        self._framing_bytes = 0
        self._body_bytes += len(body)
        if not self.transport.is_closing():
            super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_head, self._in_request, self._framing_bytes = True, False, 0
        self._stop_watching()
        if not self.transport.is_closing():
            super().on_message_complete()

    def pause_writing(self) -> None:
        """Drop the longest silent clients when unread replies take up too much memory."""
        super().pause_writing()
        self._unread_bytes = self.transport.get_write_buffer_size()
        others = [each for each in self._everyone if each._unread_bytes and each is not self]
        total = self._unread_bytes
        for each in sorted(others, key=lambda each: each._heard_at, reverse=True):
            total += each._unread_bytes
            if total > MAX_UNREAD_BYTES:
                each.transport.abort()

    def resume_writing(self) -> None:
        self._unread_bytes = 0
        super().resume_writing()

    @property
    def _is_answered(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    @property
    def _held_bytes(self) -> int:
        return 0 if self._is_answered else self._body_bytes

    @property
    def _waits_for_client(self) -> bool:
        return self._is_answered or self.cycle.more_body or self.flow.write_paused

    @property
    def _everyone(self) -> set["LimitedHttp"]:
        return cast(set[LimitedHttp], self.connections)

    def _has_no_room(self) -> bool:
        """Whether bodies take too much memory. Small ones pass, so uploads cannot block all."""
        held = (each._held_bytes for each in self._everyone)
        return self._held_bytes > _SMALL_BODY_BYTES and sum(held) > MAX_BYTES_IN_FLIGHT

    def _make_room(self) -> None:
        """Close the longest silent connection, so that idle sockets cannot shut everyone out."""
        waiting = [each for each in self._everyone if each._waits_for_client and each is not self]
        leaving = min(waiting, key=lambda each: each._heard_at, default=self)
        self.connections.discard(leaving)
        if leaving is self:
            self._refuse(503, _BUSY)
        else:
            leaving.transport.abort()

    def _keep_watch(self) -> None:
        if self._watch is None and not self.transport.is_closing():
            self._watch = self.loop.call_later(PATIENCE_SECONDS, self._check_progress)

    def _stop_watching(self) -> None:
        if self._watch:
            self._watch.cancel()
        self._watch, self._recent_bytes = None, 0

    def _check_progress(self) -> None:
        is_quick = self._recent_bytes >= MIN_BYTES_A_SECOND * PATIENCE_SECONDS
        self._stop_watching()
        if is_quick or self.flow.read_paused:
            self._keep_watch()
        else:
            self._refuse(408, "The request was sent too slowly.")

    def _refuse(self, status: int, message: str) -> None:
        has_a_reply = not self._in_head and self.cycle and self.cycle.response_started
        if not self.transport.is_closing() and not has_a_reply:
            head = (
                f"content-type: text/plain\r\ncontent-length: {len(message)}\r\nconnection: close"
            )
            self.transport.write(STATUS_LINE[status] + f"{head}\r\n\r\n{message}".encode())
        self.transport.close()
