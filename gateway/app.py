"""The ASGI app: OAuth, /mcp, /v1 and the web app. See docs/python.md for how to mount it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from litestar import asgi
from litestar.types import ASGIApp, Receive, Scope, Send

from gateway.config.settings import TO_SERVE, Settings
from gateway.errors import BadSettings, CannotStart
from gateway.mcp.guard import McpEndpoint
from gateway.monitoring.metrics import Metrics
from gateway.monitoring.route import metrics_route
from gateway.runtime.cors import Cors
from gateway.services import Services, open_services
from gateway.web.assembly import assemble
from gateway.web.consent import consent_handlers
from gateway.web.health import health_routes
from gateway.web.oauth_routes import oauth_routes
from gateway.web.pages import Cookies, page_routes
from gateway.wiring.center_app import browser_routes, center_routes
from gateway.wiring.transfer_route import transfer_routes
from oauth.keying import derive_key

__all__ = ["BadSettings", "CannotStart", "open_app"]


@asynccontextmanager
async def open_app(variables: Mapping[str, str]) -> AsyncIterator[ASGIApp]:
    """Open the stores, start the background jobs and yield the app, for another server to serve.

    `variables` are the settings, named as in the environment.
    """
    async with open_services(Settings.load(variables, *TO_SERVE)) as services:
        await _require_owner(services)
        jobs = [asyncio.create_task(job.repeat()) for job in services.jobs]
        try:
            yield create_app(services)
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)


async def _require_owner(services: Services) -> None:
    if services.settings.admin_password:
        raise BadSettings("ADMIN_PASSWORD: remove it, and create the owner with `seed-admin`")
    if await services.oauth.owner.find() is None:
        raise CannotStart("There is no owner yet. Run `seed-admin`.")


def create_app(services: Services) -> ASGIApp:
    """Build the app over open services. The caller runs `services.jobs`."""
    settings = services.settings
    cors = Cors(
        [settings.public_url, *settings.mcp_allowed_origins], settings.memories_center_web_origins
    )
    cookies = Cookies(settings.public_url)
    metrics = Metrics(services.monitor)
    endpoint = McpEndpoint(services, cors, metrics)

    @asgi("/mcp", copy_scope=False)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        await endpoint(scope, receive, send)

    pages = consent_handlers(services, cookies)
    routes = [
        mcp,
        *transfer_routes(services),
        health_routes(services.is_ready, services.clock),
        metrics_route(metrics, settings),
        oauth_routes(services),
        page_routes(pages, cookies, derive_key(settings.auth_secret, "csrf")),
        *browser_routes(services.people, cookies, settings.auth_secret, services),
        *center_routes(settings, services.center, services.clock, services.monitor),
    ]
    return assemble(routes, cors, metrics)
