"""The OpenAPI document. It is built when first asked for, which most servers never are."""

from collections.abc import Callable, Container, Iterator
from functools import cache
from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Litestar, MediaType, Response, get
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.spec import Components, SecurityScheme
from litestar.response import Stream
from litestar.routes import HTTPRoute

from center.api.audit import JSON_LINES
from center.api.calls import Routes
from center.api.failures import STATUSES, Failure
from center.api.rpc import on_the_wire
from center.operations import OPERATIONS

_Body = tuple[str, str]
"""A route's name, and "request" or "reply"."""

_REFERENCE = "#/components/schemas/{name}"
_BODY_IS_OPTIONAL = ("approve", "revoke_device")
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
    shapes = list(_shapes(app, described))
    (failure, *schemas), document["components"]["schemas"] = msgspec.json.schema_components(
        [Failure, *(shape for _, shape in shapes)], ref_template=_REFERENCE
    )
    choices: dict[_Body, list[object]] = {}
    for (body, _), choice in zip(shapes, schemas, strict=True):
        choices.setdefault(body, []).append(choice)
    for (name, part), options in choices.items():
        schema = options[0] if len(options) == 1 else {"anyOf": options}
        if part == "request":
            required = name not in _BODY_IS_OPTIONAL
            described[name]["requestBody"] = {"required": required, **_json(schema)}
        else:
            described[name]["responses"]["200"] |= _json(schema)
    for route in described.values():
        for status in STATUSES.values() if route.get("security") else ():
            phrase = HTTPStatus(status).phrase
            route["responses"][str(status)] = {"description": phrase, **_json(failure)}
    if audit := described.get("list_audit"):
        audit["responses"]["200"]["content"][JSON_LINES] = {}
    return document


def _shapes(app: Litestar, names: Container[str]) -> Iterator[tuple[_Body, object]]:
    """Each type that a body may have, one by one: msgspec refuses a union of untagged objects."""
    routes = (route for route in app.routes if isinstance(route, HTTPRoute))
    for handler in (handler for route in routes for handler in route.route_handlers):
        if (name := handler.handler_name) not in names:
            continue
        signature = handler.parsed_fn_signature
        reply = signature.return_type
        for kind in reply.inner_types if reply.is_union else [reply]:
            if kind.annotation is not Stream:
                yield (name, "reply"), kind.args[0] if kind.origin is Response else kind.annotation
        if data := signature.parameters.get("data"):
            yield (name, "request"), data.annotation
        elif name == "run_operation":
            yield from (((name, "request"), on_the_wire(each)) for each in OPERATIONS.values())


def _json(schema: object) -> dict[str, object]:
    return {"content": {"application/json": {"schema": schema}}}
