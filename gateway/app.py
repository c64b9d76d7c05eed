from litestar import asgi
from litestar.types import ASGIApp, Receive, Scope, Send

from gateway.mcp.guard import McpEndpoint
from gateway.runtime.cors import Cors
from gateway.services import Services
from gateway.web.assembly import assemble
from gateway.web.consent import consent_handlers
from gateway.web.health import health_routes
from gateway.web.oauth_routes import oauth_routes
from gateway.web.pages import Cookies, page_routes
from gateway.wiring.center_app import browser_routes, center_routes
from oauth.keying import derive_key


def create_app(services: Services) -> ASGIApp:
    settings = services.settings
    cors = Cors(
        [settings.public_url, *settings.mcp_allowed_origins], settings.memories_center_web_origins
    )
    cookies = Cookies(settings.public_url)
    endpoint = McpEndpoint(services, cors)

    @asgi("/mcp", copy_scope=False)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        await endpoint(scope, receive, send)

    pages = consent_handlers(services, cookies)
    routes = [
        mcp,
        health_routes(services.is_ready, services.clock),
        oauth_routes(services),
        page_routes(pages, cookies, derive_key(settings.auth_secret, "csrf")),
        *browser_routes(services.people, cookies, settings.auth_secret, services),
        *center_routes(settings, services.center, services.clock),
    ]
    return assemble(routes, cors)
