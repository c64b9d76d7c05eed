import asyncio

import pytest
import uvicorn

from gateway import http_limits
from gateway.server import listen


async def echo_length(scope, receive, send):
    size, more = 0, True
    while more:
        event = await receive()
        size, more = size + len(event.get("body", b"")), event.get("more_body")
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": b"got %d" % size})


@pytest.fixture
async def exchange(monkeypatch):
    monkeypatch.setattr(http_limits, "PATIENCE_SECONDS", 0.1)
    options = {"http": http_limits.LimitedHttp, "lifespan": "off", "log_config": None}
    server = uvicorn.Server(uvicorn.Config(echo_length, **options))
    listener = listen("127.0.0.1", 0)
    address, serving = listener.getsockname(), asyncio.create_task(server.serve([listener]))

    async def send(request):
        reader, writer = await asyncio.open_connection(*address)
        writer.write(request)
        try:
            return await reader.read(1000)
        finally:
            writer.close()

    yield send
    server.should_exit = True
    await serving


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"POST / HTTP/1.1\r\ncontent-length: 100000\r\n\r\n" + b"x" * 100_000, 200),
        (b"GET /?" + b"q" * 12_000 + b" HTTP/1.1\r\n\r\n", 200),
        (b"GET /" + b"p" * 3000 + b" HTTP/1.1\r\n\r\n", 414),
        (b"POST / HTTP/1.1\r\ncontent-length: 1\r\nx: " + b"h" * 65_600 + b"\r\n\r\n.", 431),
        (b"GET / HTTP/1.1\r\nendless: " + b"h" * 65_600, 431),
        (b"", 408),
        (b"GET / HTTP/1.1\r\nhost: unfinished", 408),
        (b"POST / HTTP/1.1\r\ncontent-length: 100000\r\n\r\n" + b"x" * 50_000, 408),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_request_too_large_or_too_slow_is_refused(exchange, request_bytes, status):
    assert (await exchange(request_bytes)).startswith(b"HTTP/1.1 %d" % status)
