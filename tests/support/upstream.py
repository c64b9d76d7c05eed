"""A small HTTP server on loopback that answers as a test tells it to, and notes what it got."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: object


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)

    def __call__(self, handler):
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        handler.send_response(self.status)
        usual = {"content-type": "application/json", "content-length": len(body)}
        for name, value in (usual | self.headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)


def says(text):
    return Reply({"content": [{"type": "text", "text": text}]})


def hangs_up(handler):
    """Closes the connection with no reply."""


def stalls(handler):
    handler.rfile.read(1)  # Returns when the client gives up.


def drips(handler):
    """Never silent for long, and never done."""
    Reply(headers={"content-length": 10_000})(handler)
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, self.headers, json.loads(body or "null"))
        self.server.requests.append(request)
        with suppress(OSError):
            self.server.routes.get(self.path, self.server.reply)(self)

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    """Answers a path in `routes` with what is there, and any other with `reply`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.routes, self.reply = [], {}, Reply(status=404)
        self.closing = threading.Event()

    @contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield self
        finally:
            self.stop()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
