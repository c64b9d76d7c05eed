"""The Center's routes, which `memories serve` mounts and `memories-center` serves alone."""

from typing import TYPE_CHECKING

from litestar.types import ASGIApp

from center.access.tickets import Signer, parse_seed
from center.api.calls import Routes
from center.api.routes import api_routes
from center.center import Center
from center.ports import Clock
from gateway.config.settings import Settings
from gateway.identity.people import People
from gateway.monitoring.metrics import Metrics
from gateway.monitoring.monitor import Monitor
from gateway.monitoring.route import metrics_route
from gateway.runtime.cors import Cors
from gateway.storage.backup_schedule import BackupSchedule
from gateway.web.accounts import account_handlers
from gateway.web.app.context import WebApp
from gateway.web.app.routes import app_routes
from gateway.web.assembly import assemble
from gateway.web.join import join_handlers
from gateway.web.pages import Cookies, page_routes
from gateway.web.password import password_handlers
from gateway.web.sign_in import sign_in_handlers
from gateway.wiring.center_state import center_attempts
from oauth.keying import derive_key

if TYPE_CHECKING:
    from gateway.services import Services


def center_routes(
    settings: Settings, center: Center | None, clock: Clock, monitor: Monitor | None = None
) -> Routes:
    secret, admin_token = settings.memories_center_secret, settings.memories_center_admin_token
    signer = Signer(settings.memories_center_id, parse_seed(secret)) if secret else None
    if not (center or signer or admin_token):
        return []
    return api_routes(center, signer, admin_token, clock, monitor.status if monitor else None)


def browser_routes(
    people: People, cookies: Cookies, secret: str, services: "Services | None" = None
) -> Routes:
    """The pages of both programs. Only the gateway has `services`."""
    csrf_key = derive_key(secret, "csrf")
    ways_in = sign_in_handlers(people, cookies)
    ways_in += password_handlers(people, cookies, services.oauth.connections if services else None)
    if people.passwords:
        ways_in += join_handlers(people.passwords, people, cookies)
    if people.registration:
        ways_in += account_handlers(people.registration, people, cookies)
    return [
        page_routes(ways_in, cookies, csrf_key),
        app_routes(WebApp(people, cookies, services), csrf_key),
    ]


def create_center_app(
    settings: Settings,
    center: Center | None,
    clock: Clock,
    listening_at: str = "",
    backups: BackupSchedule | None = None,
) -> ASGIApp:
    monitor = Monitor(settings, clock, center, backups)
    metrics = Metrics(monitor)
    routes = [*center_routes(settings, center, clock, monitor), metrics_route(metrics, settings)]
    if center:
        secret = center.page_secret
        people = People(None, center, center_attempts(center), derive_key(secret, "browser-mark"))
        routes += browser_routes(people, Cookies(settings.public_url or listening_at), secret)
    return assemble(routes, Cors([], settings.memories_center_web_origins), metrics)
