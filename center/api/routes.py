"""The routes that a Center has, by what it was given."""

from litestar import Router
from litestar.datastructures import CacheControlHeader

from center.access.bearers import is_operator
from center.access.principal import OPERATOR, Principal
from center.access.tickets import Signer
from center.api.admin import StatusSource, admin_routes, server_routes
from center.api.audit import audit_routes
from center.api.auth import auth_routes
from center.api.calls import Call, Routes, bearer_guard
from center.api.devices import device_routes, sealed_routes
from center.api.document import document_route
from center.api.failures import respond_to_failure
from center.api.grants import grant_routes
from center.api.invitations import invitation_routes
from center.api.members import member_routes
from center.api.memories import memory_routes
from center.api.overview import overview_routes
from center.api.public import public_routes
from center.api.requests import request_routes
from center.api.rpc import rpc_routes
from center.api.tickets import ticket_routes
from center.api.vaults import vault_routes
from center.center import Center
from center.errors import Unauthenticated
from center.ports import Clock

MAX_BODY_BYTES = 64 * 1024

_HOSTED = (
    admin_routes,
    member_routes,
    invitation_routes,
    grant_routes,
    request_routes,
    device_routes,
    sealed_routes,
    overview_routes,
    vault_routes,
    audit_routes,
    memory_routes,
    rpc_routes,
)


def api_routes(
    center: Center | None,
    signer: Signer | None,
    admin_token: str,
    clock: Clock,
    read_status: StatusSource | None = None,
) -> Routes:
    """Without a `center` it only signs tickets, and without a `signer` it signs none."""

    async def authenticate(token: str) -> Principal:
        if center:
            return await center.bearers.authenticate(token)
        if not is_operator(token, admin_token):
            raise Unauthenticated("That is not this Center's admin token.")
        return OPERATOR

    def routes() -> Routes:
        families = [ticket_routes(signer, center, clock)] if signer else []
        families += [family(center) for family in _HOSTED] if center else []
        families += [server_routes(read_status)] if read_status else []
        bearer = bearer_guard(authenticate)
        guarded = Router("/", route_handlers=families, guards=[bearer], security=[{"bearer": []}])
        version_1 = Router(
            "/v1",
            route_handlers=[guarded, *([auth_routes(center, bearer)] if center else [])],
            request_class=Call,
            request_max_body_size=MAX_BODY_BYTES,
            cache_control=CacheControlHeader(no_store=True),
            exception_handlers={Exception: respond_to_failure},
        )
        return [version_1, *public_routes(signer, hosted=center is not None)]

    return [*routes(), document_route(routes)]
