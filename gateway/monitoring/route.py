"""/metrics, for the admin token and for a token that opens nothing else."""

from litestar import Response, get
from litestar.datastructures import CacheControlHeader
from litestar.handlers import HTTPRouteHandler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from center.access.bearers import is_operator
from center.access.statics import StaticGrant
from center.api.calls import bearer_of
from center.api.failures import respond_to_failure
from center.errors import NotFound, Unauthenticated
from gateway.config.settings import Settings
from gateway.errors import BadSettings
from gateway.monitoring.metrics import Metrics
from gateway.web.pages import AnyRequest


def metrics_route(metrics: Metrics, settings: Settings) -> HTTPRouteHandler:
    tokens = (settings.memories_metrics_token, settings.memories_center_admin_token)
    grants = (StaticGrant.parse(grant).token for grant in settings.memories_center_grants)
    if tokens[0] and tokens[0] in (tokens[1], *grants):
        raise BadSettings(
            "MEMORIES_METRICS_TOKEN: must differ from the admin token and from every static "
            "grant, or it would open more than /metrics"
        )

    @get(
        "/metrics",
        cache_control=CacheControlHeader(no_store=True),
        exception_handlers={Exception: respond_to_failure},
        include_in_schema=False,
    )
    async def serve_metrics(request: AnyRequest) -> Response[bytes]:
        if not any(tokens):
            raise NotFound("Metrics are off. Set MEMORIES_METRICS_TOKEN to turn them on.")
        sent = bearer_of(request)
        if not any(is_operator(sent, token) for token in tokens):
            raise Unauthenticated("That is neither the metrics token nor the admin token.")
        headers = {"content-type": CONTENT_TYPE_PLAIN_0_0_4}
        return Response(generate_latest(metrics.registry), headers=headers)

    return serve_metrics
