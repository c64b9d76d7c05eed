"""The way into every page: the session first, then the CSRF token, then what is offered."""

from functools import partial

from litestar import Request, Response, Router
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Receive, Scope, Send

from center.errors import Forbidden, Locked, NotFound, Unauthenticated
from gateway.web.app.context import Context, Reply, WebApp
from gateway.web.app.progress import meters_of
from gateway.web.app.section import Route, Section
from gateway.web.app.sections import SECTIONS
from gateway.web.language import _
from gateway.web.pages import AnyRequest, page_routes


def app_routes(web: WebApp, csrf_key: bytes) -> Router:
    def admitting(app: ASGIApp) -> ASGIApp:
        """It comes before the CSRF check, which reads the body: a stranger's is never read."""

        async def admit(scope: Scope, receive: Receive, send: Send) -> None:
            await _admit(web, Request(scope))
            await app(scope, receive, send)

        return admit

    handlers = [_handler(section, route) for section in SECTIONS for route in section.routes]
    pages = page_routes(handlers, web.cookies, csrf_key)
    return Router("/", route_handlers=[pages], middleware=[admitting])


async def _admit(web: WebApp, request: AnyRequest) -> None:
    visitor = await web.people.visitor(web.cookies.read(request, "session"))
    if visitor is None:
        raise Unauthenticated("You are signed out. Sign in in another tab, then try again.")
    ctx = Context(web, request, visitor)
    if web.center:
        ctx.vaults = await web.people.vaults(visitor)
        named = ctx.query("vault") or None
        # Looking at a vault must not create it.
        if named and not any(named in (vault.name, vault.id) for vault in ctx.vaults):
            raise NotFound("You have no vault with that name.")
        try:
            ctx.standing = await web.people.principal(visitor, named)
        except Locked:  # The owner's first vault cannot be made, but some pages need none.
            paths = tuple(each.path for each in SECTIONS if each.works_while_locked)
            if not request.scope["path"].startswith(paths):
                raise
        ctx.standing = visitor.lent or ctx.standing
        ctx.waiting = await web.people.waiting_requests(visitor, ctx.vaults)
    ctx.sections = [section for section in SECTIONS if section.is_offered(ctx)]
    request.state.ctx = ctx


def _handler(section: Section, route: Route) -> HTTPRouteHandler:
    async def handle(request: AnyRequest) -> Response[bytes]:
        return await _answer(section, route, request.state.ctx)

    declare = partial(HTTPRouteHandler, status_code=200, request_max_body_size=route.max_bytes)
    return declare(route.path, http_method=route.method)(handle)


async def _answer(section: Section, route: Route, ctx: Context) -> Reply:
    if section in ctx.sections:
        ctx.section = section
        if ctx.visitor.lent and section.ignores_lent_grant:
            ctx.standing = ctx.visitor.member
        elif route.method == "GET":
            ctx.meters = await meters_of(ctx)
        return await route.view(ctx)
    if route.path == "/app" and ctx.sections:
        return ctx.redirect(ctx.url(ctx.sections[0].path))
    raise Forbidden("{section_title} is not available to you here.", section_title=_(section.title))
