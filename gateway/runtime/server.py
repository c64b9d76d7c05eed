"""Serves an app on a socket until a signal says to stop."""

import asyncio
import ctypes
import gc
import logging
import platform
import socket
from collections.abc import Sequence

import uvicorn
from litestar.types import ASGIApp

from gateway.errors import CannotStart
from gateway.patches.http_limits import LimitedHttp
from gateway.patches.uvicorn_signals import stop_only_the_server_on_signals
from gateway.runtime.jobs import Job

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_LARGE_BLOCK = 4 * 1024 * 1024


def listen(host: str, port: int) -> socket.socket:
    try:
        if ":" in host:
            both = host == "::"
            return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=both)
        return socket.create_server((host, port))
    except (OSError, ValueError) as error:
        raise CannotStart(f"Cannot listen on {host} port {port}: {error}") from error


def _give_back_large_blocks() -> None:
    """Once it has freed a large block, glibc would keep up to 64 MiB for every thread."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK)


async def serve(app: ASGIApp, listener: socket.socket, jobs: Sequence[Job]) -> None:
    config = uvicorn.Config(
        app,
        http=LimitedHttp,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Longer than a proxy's own idle time, so that it is never the proxy that is surprised.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = uvicorn.Server(config)
    stop_only_the_server_on_signals(server)
    _give_back_large_blocks()
    # What was built at start never dies, so the collector need not look at it again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    gc.enable()
    name = listener.getsockname()
    place = {"socket": name} if isinstance(name, str) else {"host": name[0], "port": name[1]}
    logger.info("listening", extra={"fields": place})
    running = [asyncio.create_task(job.repeat()) for job in jobs]
    try:
        await server.serve([listener])
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
