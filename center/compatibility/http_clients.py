"""Accepts the httpx2 clients and transports, and the aiohttp sessions, that were once required.

Neither library is imported here: a caller who passes one of its objects has already loaded it.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import httpx


def library_of(http: object) -> ModuleType:
    """Return httpx or httpx2, whichever made this client or transport.

    The two have the same API, but each has its own request and error classes.
    """
    if isinstance(http, httpx.Client | httpx.AsyncClient | httpx.AsyncBaseTransport):
        return httpx
    return sys.modules.get("httpx2", httpx)


def as_transport(http: object) -> httpx.AsyncBaseTransport:
    """Return an httpx transport as it is, and wrap an aiohttp session in one."""
    if isinstance(http, httpx.AsyncBaseTransport):
        return http
    if "aiohttp" in sys.modules and isinstance(http, sys.modules["aiohttp"].ClientSession):
        return _AiohttpTransport(http)
    raise TypeError("Pass an httpx transport, such as httpx.AsyncHTTPTransport().")


class _AiohttpTransport(httpx.AsyncBaseTransport):
    def __init__(self, session: Any) -> None:
        self._session = session

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        with _as_httpx_errors():
            response = await self._session.request(
                request.method,
                str(request.url),
                data=request.content or None,
                headers={name: value for name, value in request.headers.items() if name != "host"},
                allow_redirects=False,
            )
        return httpx.Response(response.status, stream=_AiohttpBody(response))


class _AiohttpBody(httpx.AsyncByteStream):
    def __init__(self, response: Any) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self._response.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        self._response.release()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    aiohttp = sys.modules["aiohttp"]
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise httpx.ConnectError(str(error)) from error
    except aiohttp.ClientError as error:
        raise httpx.TransportError(str(error)) from error
