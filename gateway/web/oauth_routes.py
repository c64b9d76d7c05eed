"""The routes that OAuth clients call directly."""

from litestar import Response, Router, get, post

from gateway.runtime.edge import address_header, client_address
from gateway.services import Services
from gateway.web.pages import AnyRequest
from oauth.clients.metadata import MAX_BYTES
from oauth.endpoints import Call
from oauth.grants.protocol import Reply


def respond(reply: Reply) -> Response[object]:
    headers = {name.lower(): value for name, value in reply.headers} | {"cache-control": "no-store"}
    headers.pop("content-type", None)
    body = {} if reply.body is None else reply.body
    return Response(body, status_code=reply.status, headers=headers)


def _well_known(name: str) -> list[str]:
    return [f"/.well-known/{name}", f"/.well-known/{name}/mcp"]


def oauth_routes(services: Services) -> Router:
    issuer, endpoints = services.issuer, services.endpoints

    async def call(request: AnyRequest) -> Call:
        trusted = services.settings.trust_proxy
        hops = ",".join(request.headers.getall(address_header(trusted), [])).split(",")
        peer = request.client.host if request.client else ""
        address = client_address(peer, hops, trusted)
        return Call(await request.body(), request.headers.get("authorization", ""), address)

    @get(_well_known("oauth-authorization-server"))
    async def server_metadata() -> dict[str, object]:
        return issuer.server_metadata()

    @get(_well_known("oauth-protected-resource"))
    async def resource_metadata() -> dict[str, object]:
        return issuer.resource_metadata()

    @get("/jwks")
    async def jwks() -> object:
        return await services.oauth.keys.published()

    @post("/register")
    async def register(request: AnyRequest) -> Response[object]:
        return respond(await endpoints.register(await request.body()))

    @post("/token")
    async def token(request: AnyRequest) -> Response[object]:
        return respond(await endpoints.token(await call(request)))

    @post("/revoke")
    async def revoke(request: AnyRequest) -> Response[object]:
        return respond(await endpoints.revoke(await call(request)))

    return Router(
        "/",
        route_handlers=[server_metadata, resource_metadata, jwks, register, token, revoke],
        request_max_body_size=MAX_BYTES,
        include_in_schema=False,
    )
