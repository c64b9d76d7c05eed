"""Builds the ASGI app around a list of routes, for the gateway and for a Center alone."""

from collections.abc import Sequence
from pathlib import Path

from litestar import Litestar, Router
from litestar.config.compression import CompressionConfig
from litestar.datastructures import CacheControlHeader
from litestar.middleware import DefineMiddleware
from litestar.middleware.compression import CompressionMiddleware
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.static_files import create_static_files_router
from litestar.template import TemplateConfig
from litestar.types import ASGIApp, ControllerRouterHandler

from gateway.monitoring.metrics import Metrics
from gateway.patches.multipart_forms import make_multipart_safe
from gateway.patches.request_caches import forget_parsed_requests
from gateway.runtime.cors import Cors
from gateway.runtime.edge import Edge
from gateway.web.failures import respond_to_failure
from gateway.web.language import LANGUAGES, _, current_language, ngettext, translated
from gateway.web.preferences import switch_language, switch_url, with_preferences
from gateway.web.zone import current_zone

_WEB = Path(__file__).parent


def assemble(
    routes: Sequence[ControllerRouterHandler], cors: Cors, metrics: Metrics | None = None
) -> ASGIApp:
    make_multipart_safe()
    app = Litestar(
        [*routes, switch_language, _static_files()],
        template_config=TemplateConfig(
            JinjaTemplateEngine, _WEB / "templates", engine_callback=_add_translation
        ),
        exception_handlers={Exception: respond_to_failure},
        openapi_config=None,
        logging_config=None,
    )
    return Edge(forget_parsed_requests(with_preferences(app)), cors, metrics)


def _add_translation(templates: JinjaTemplateEngine) -> None:
    templates.engine.globals.update(
        _=_,
        ngettext=ngettext,
        translated=translated,
        current_language=current_language,
        current_zone=current_zone,
        LANGUAGES=LANGUAGES,
        switch_url=switch_url,
    )


def _static_files() -> Router:
    """Serve /static, compressed. Pages are not: their size would give away the secrets in them."""
    return create_static_files_router(
        "/static",
        [_WEB / "static"],
        cache_control=CacheControlHeader(max_age=3600),
        middleware=[DefineMiddleware(CompressionMiddleware, config=CompressionConfig("gzip"))],
    )
