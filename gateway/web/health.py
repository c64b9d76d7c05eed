import asyncio
from collections.abc import Awaitable, Callable

from litestar import Response, Router, route

from oauth.ports import Clock


def health_routes(is_ready: Callable[[], Awaitable[bool]], clock: Clock) -> Router:
    check: asyncio.Future[bool] | None = None
    checked_at = 0.0

    @route("/healthz", http_method=["GET", "HEAD"])
    async def healthz() -> dict[str, bool]:
        return {"ok": True}

    @route("/readyz", http_method=["GET", "HEAD"])
    async def readyz() -> Response[dict[str, bool]]:
        # Anyone may ask, so they share at most one check of the backends a second.
        nonlocal check, checked_at
        if check is None or (check.done() and not 0 <= clock() - checked_at < 1):
            check, checked_at = asyncio.ensure_future(is_ready()), clock()
        ready = await asyncio.shield(check)
        return Response({"ok": ready}, status_code=200 if ready else 503)

    return Router("/", route_handlers=[healthz, readyz], include_in_schema=False)
