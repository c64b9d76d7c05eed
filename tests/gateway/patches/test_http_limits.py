import asyncio
from contextlib import suppress

import pytest
import uvicorn

from gateway.patches import http_limits
from gateway.runtime.server import listen

GET = b"GET / HTTP/1.1\r\n\r\n"
CHUNKED = b"POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n"
LARGE = bytes(24 * 1024**2)  # Far more than the kernel takes off the server's hands.


def unfinished(sent):
    return b"POST / HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % (sent + 1) + b"x" * sent


class Served:
    """It tells how much it got. A request for /held waits until it is released."""

    def __init__(self, address):
        self.address, self.writers, self.got = address, [], 0
        self.holding, self.released = asyncio.Event(), asyncio.Event()

    async def __call__(self, scope, receive, send):
        size, more = 0, True
        while more:
            event = await receive()
            size, more = size + len(event.get("body", b"")), event.get("more_body")
            self.got += len(event.get("body", b""))
        if scope["path"] == "/held":
            self.holding.set()
            await self.released.wait()
        if scope["path"] == "/large":
            length = [(b"content-length", b"%d" % len(LARGE))]
            await send({"type": "http.response.start", "status": 200, "headers": length})
            await send({"type": "http.response.body", "body": LARGE})
            return
        told = [(b"got", b"%d bytes, %d headers" % (size, len(scope["headers"])))]
        await send({"type": "http.response.start", "status": 204, "headers": told})
        await send({"type": "http.response.body"})

    async def send(self, request):
        reader, writer = await asyncio.open_connection(*self.address)
        self.writers.append(writer)
        writer.write(request)
        return reader

    async def exchange(self, request):
        return await reply(await self.send(request))


async def reply(reader):
    """Empty if the server only hung up."""
    async with asyncio.timeout(5):
        with suppress(ConnectionError):
            return await reader.read(1000)
    return b""


@pytest.fixture
async def served():
    listener = listen("127.0.0.1", 0)
    app = Served(listener.getsockname())
    options = {"http": http_limits.LimitedHttp, "lifespan": "off", "log_config": None}
    server = uvicorn.Server(uvicorn.Config(app, timeout_keep_alive=60, **options))
    serving = asyncio.create_task(server.serve([listener]))
    yield app
    app.released.set()
    for writer in app.writers:
        writer.transport.abort()
    server.should_exit = True
    await serving


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"POST / HTTP/1.1\r\ncontent-length: 100000\r\n\r\n" + b"x" * 100_000, 204),
        (b"GET /?" + b"q" * 12_000 + b" HTTP/1.1\r\n\r\n", 204),
        (b"GET /" + b"p" * 3000 + b" HTTP/1.1\r\n\r\n", 414),
        (b"POST / HTTP/1.1\r\ncontent-length: 1\r\nx: " + b"h" * 65_600 + b"\r\n\r\n.", 431),
        (b"GET / HTTP/1.1\r\nendless: " + b"h" * 65_600, 431),
        (b"GET / HTTP/1.1\r\n" + b"a:b\r\n" * 200 + b"\r\n", 204),
        (b"GET / HTTP/1.1\r\n" + b"a:b\r\n" * 201 + b"\r\n", 431),
        (b"", 408),
        (b"GET / HTTP/1.1\r\nhost: unfinished", 408),
        (b"POST / HTTP/1.1\r\ncontent-length: 100000\r\n\r\n" + b"x" * 50_000, 408),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_request_too_large_or_too_slow_is_refused(
    served, monkeypatch, request_bytes, status
):
    monkeypatch.setattr(http_limits, "PATIENCE_SECONDS", 0.1)
    assert (await served.exchange(request_bytes)).startswith(b"HTTP/1.1 %d" % status)


@pytest.mark.parametrize("start", [b"0\r\nendless: ", b"1;extension="])
async def test_a_chunked_body_cannot_bring_endless_framing(served, start):
    refused = await served.exchange(CHUNKED + start + b"x" * 1_000_000)
    assert refused == b"" or refused.startswith(b"HTTP/1.1 431")


async def test_a_trailer_is_not_taken_for_a_header(served):
    body = b"2\r\nhi\r\n0\r\nx-forwarded-for: 192.0.2.9\r\n\r\n"
    assert b"2 bytes, 1 headers" in await served.exchange(CHUNKED + body)


@pytest.mark.parametrize(("sent", "answered"), [(10, 11), (1000, 0)])
async def test_only_a_few_requests_may_queue_on_a_connection(served, sent, answered):
    reader = await served.send(GET * sent + b"GET / HTTP/1.1\r\nconnection: close\r\n\r\n")
    assert (await reader.read()).count(b"HTTP/1.1 204") == answered


async def test_the_longest_silent_connection_makes_room_for_a_new_one(served, monkeypatch):
    monkeypatch.setattr(http_limits, "MAX_CONNECTIONS", 2)
    held = await served.send(b"GET /held HTTP/1.1\r\n\r\n")
    await served.holding.wait()
    idle = await served.send(GET)
    assert await reply(idle)

    assert (await served.exchange(GET)).startswith(b"HTTP/1.1 204")
    assert await reply(idle) == b""
    served.released.set()
    assert (await reply(held)).startswith(b"HTTP/1.1 204")


async def test_a_new_connection_is_refused_while_every_other_is_being_answered(served, monkeypatch):
    monkeypatch.setattr(http_limits, "MAX_CONNECTIONS", 1)
    await served.send(b"GET /held HTTP/1.1\r\n\r\n")
    await served.holding.wait()
    assert (await served.exchange(b"")).startswith(b"HTTP/1.1 503")


async def test_large_bodies_share_a_bounded_room_and_small_ones_need_none(served, monkeypatch):
    monkeypatch.setattr(http_limits, "MAX_BYTES_IN_FLIGHT", 100_000)
    first = await served.send(unfinished(99_999))
    while served.got < 99_999:
        await asyncio.sleep(0)

    assert (await served.exchange(unfinished(65_537))).startswith(b"HTTP/1.1 503")
    assert b"1001 bytes" in await served.exchange(unfinished(1000) + b".")
    served.writers[0].write(b".")
    assert b"100000 bytes" in await reply(first)
    assert b"90001 bytes" in await served.exchange(unfinished(90_000) + b".")


async def test_replies_that_nobody_reads_share_a_bounded_room(served, monkeypatch):
    monkeypatch.setattr(http_limits, "MAX_UNREAD_BYTES", 2 * len(LARGE))

    async def ask():
        reader = await served.send(b"GET /large HTTP/1.1\r\n\r\n")
        await reader.readuntil(b"\r\n\r\n")
        return reader

    finished = await ask()
    await finished.readexactly(len(LARGE))
    oldest, *others = [await ask() for _ in range(3)]
    with pytest.raises((asyncio.IncompleteReadError, ConnectionError)):
        await oldest.readexactly(len(LARGE))
    for reader in others:
        assert await reader.readexactly(len(LARGE)) == LARGE
    served.writers[0].write(GET)
    assert (await reply(finished)).startswith(b"HTTP/1.1 204")
