"""The Center's routes, which `memories serve` mounts and `memories-center` serves alone."""

from litestar.types import ASGIApp

from center.access.tickets import Signer, parse_seed
from center.api.calls import Routes
from center.api.routes import api_routes
from center.center import Center
from center.ports import Clock
from gateway.cors import Cors
from gateway.settings import Settings
from gateway.web.assembly import assemble


def center_routes(settings: Settings, center: Center | None, clock: Clock) -> Routes:
    secret = settings.memories_center_secret
    signer = Signer(settings.memories_center_id, parse_seed(secret)) if secret else None
    if not (center or signer):
        return []
    return api_routes(center, signer, settings.memories_center_admin_token, clock)


def create_center_app(settings: Settings, center: Center | None, clock: Clock) -> ASGIApp:
    return assemble(center_routes(settings, center, clock), Cors([]))
