"""Uvicorn's HTTP protocol, with limits on how large and how slow a request may be."""

import asyncio

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 1024
MAX_PATH_BYTES = 2048
PATIENCE_SECONDS = 10.0
MIN_BYTES_A_SECOND = 1024


class LimitedHttp(HttpToolsProtocol):
    """A request that is still arriving must bring 10 KiB in every ten seconds."""

    _in_head = _in_request = True
    _head_bytes = _recent_bytes = 0
    _watch: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._keep_watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if not self._in_request:
            # Blank lines start no message, yet they have stopped Uvicorn's idle timer.
            self._in_head = self._in_request = True
        super().data_received(data)
        if self._in_head:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(431, "A request's headers are at most 64 KiB.")
        if self._in_request:
            self._recent_bytes += len(data)
            self._keep_watch()

    def on_headers_complete(self) -> None:
        self._in_head, self._head_bytes = False, 0
        size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        if len(self.url.partition(b"?")[0]) > MAX_PATH_BYTES:
            self._refuse(414, "A request's path is at most 2 KiB.")
        elif size > MAX_HEAD_BYTES:
            self._refuse(431, "A request's headers are at most 64 KiB.")
        elif not self.transport.is_closing():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self.transport.is_closing():
            super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_request = False
        self._stop_watching()
        if not self.transport.is_closing():
            super().on_message_complete()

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
        is_answering = self.cycle and self.cycle.response_started and not self._in_head
        if not self.transport.is_closing() and not (status == 408 and is_answering):
            head = (
                f"content-type: text/plain\r\ncontent-length: {len(message)}\r\nconnection: close"
            )
            self.transport.write(STATUS_LINE[status] + f"{head}\r\n\r\n{message}".encode())
        self.transport.close()
