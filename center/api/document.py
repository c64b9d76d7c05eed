"""The OpenAPI document. It is built when first asked for, which most servers never are."""

import operator
from collections.abc import Callable, Container, Iterator
from functools import cache, reduce
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Litestar, MediaType, Response, get
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.spec import Components, SecurityScheme
from litestar.routes import HTTPRoute

from center.api.audit import JSON_LINES
from center.api.calls import Routes
from center.api.failures import STATUSES, Failure
from center.api.rpc import on_the_wire
from center.operations import OPERATIONS

_REFERENCE = "#/components/schemas/{name}"
_BEARER = "A member's or grant's token, a static grant, or the operator's admin token."


def document_route(routes: Callable[[], Routes]) -> HTTPRouteHandler:
    encoded = cache(lambda: msgspec.json.encode(_document(routes())))

    @get("/v1/openapi.json", media_type=MediaType.JSON, include_in_schema=False)
    async def openapi() -> bytes:
        return encoded()

    return openapi


def _document(routes: Routes) -> dict[str, Any]:
    bearer = SecurityScheme("http", _BEARER, scheme="bearer")
    config = OpenAPIConfig(
        "Memories Center",
        "1",
        components=Components(security_schemes={"bearer": bearer}),
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, *_: handler.handler_name,
    )
    app = Litestar(routes, openapi_config=config, logging_config=None)
    document: dict[str, Any] = app.openapi_schema.to_schema()
    described = {
        route["operationId"]: route
        for methods in document["paths"].values()
        for route in methods.values()
    }
    # The bodies are described by what decodes them. Litestar's schemas allow unknown fields,
    # and let no string into a `tuple[str, ...]`.
    shapes = dict(_shapes(app, described))
    (failure, *schemas), document["components"]["schemas"] = msgspec.json.schema_components(
        [Failure, *shapes.values()], ref_template=_REFERENCE
    )
    for (name, part), schema in zip(shapes, schemas, strict=True):
        if part == "request":
            described[name]["requestBody"] = {"required": True, **_json(schema)}
        else:
            described[name]["responses"]["200"] |= _json(schema)
    for route in described.values():
        for status in STATUSES.values() if route.get("security") else ():
            phrase = HTTPStatus(status).phrase
            route["responses"][str(status)] = {"description": phrase, **_json(failure)}
    if audit := described.get("list_audit"):
        audit["responses"]["200"]["content"][JSON_LINES] = {}
    return document


def _shapes(app: Litestar, names: Container[str]) -> Iterator[tuple[tuple[str, str], object]]:
    routes = (route for route in app.routes if isinstance(route, HTTPRoute))
    for handler in (handler for route in routes for handler in route.route_handlers):
        if (name := handler.handler_name) not in names:
            continue
        signature = handler.parsed_fn_signature
        reply = signature.return_type
        reply = next((kind for kind in reply.inner_types if kind.origin is Response), reply)
        yield (name, "reply"), reply.args[0] if reply.origin is Response else reply.annotation
        if data := signature.parameters.get("data"):
            yield (name, "request"), data.annotation
        elif name == "run_operation":
            yield (name, "request"), reduce(operator.or_, map(on_the_wire, OPERATIONS.values()))


def _json(schema: object) -> dict[str, object]:
    return {"content": {"application/json": {"schema": schema}}}
