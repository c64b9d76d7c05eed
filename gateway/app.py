from pathlib import Path

from litestar import Litestar, asgi
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.static_files import create_static_files_router
from litestar.template import TemplateConfig
from litestar.types import ASGIApp, Receive, Scope, Send

from gateway.cors import Cors
from gateway.edge import Edge
from gateway.mcp.guard import McpEndpoint
from gateway.services import Services
from gateway.web.consent import consent_handlers
from gateway.web.failures import respond_to_failure
from gateway.web.health import health_routes
from gateway.web.oauth_routes import oauth_routes
from gateway.web.pages import Cookies, page_routes
from gateway.web.sign_in import sign_in_handlers
from oauth.keying import derive_key

_WEB = Path(__file__).parent / "web"


def create_app(services: Services) -> ASGIApp:
    settings = services.settings
    cors = Cors([settings.public_url, *settings.mcp_allowed_origins])
    cookies = Cookies(settings.public_url)
    endpoint = McpEndpoint(services, cors)

    @asgi("/mcp", copy_scope=False)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        await endpoint(scope, receive, send)

    pages = [*sign_in_handlers(services.people, cookies), *consent_handlers(services, cookies)]
    app = Litestar(
        [
            mcp,
            health_routes(services.is_ready, services.clock),
            oauth_routes(services),
            page_routes(pages, cookies, derive_key(settings.auth_secret, "csrf")),
            create_static_files_router("/static", [_WEB / "static"]),
        ],
        template_config=TemplateConfig(JinjaTemplateEngine, _WEB / "templates"),
        exception_handlers={Exception: respond_to_failure},
        openapi_config=None,
        logging_config=None,
    )
    return Edge(app, cors)
