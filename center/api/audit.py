from collections.abc import AsyncIterator
from typing import Annotated, Literal

import msgspec
from litestar import Response, Router, get
from litestar.params import FromQuery, QueryParameter
from litestar.response import Stream

from center.access.audit import PAGE, Entries
from center.access.chain import Head
from center.access.messages import AuditFilter
from center.api.calls import Call
from center.center import Center

JSON_LINES = "application/x-ndjson"
_encode_lines = msgspec.json.Encoder().encode_lines


def audit_routes(center: Center) -> Router:
    @get()
    async def list_audit(
        request: Call,
        vault: FromQuery[str | None] = None,
        after: Annotated[int, QueryParameter(ge=0, le=2**53)] = 0,
        limit: Annotated[int | None, QueryParameter(ge=1, le=10_000)] = None,
        format: FromQuery[Literal["json", "jsonl"]] = "json",
        action: FromQuery[str | None] = None,
        person: FromQuery[str | None] = None,
        object: Annotated[list[str] | None, QueryParameter(max_items=1024)] = None,
        since: Annotated[int | None, QueryParameter(ge=0, le=2**53)] = None,
        until: Annotated[int | None, QueryParameter(ge=0, le=2**53)] = None,
    ) -> Response[Entries] | Stream:
        """A page of the verified log. With `format=jsonl` and no `limit`, all of it.

        `action` may be a family, such as `grant`. `object`, such as a credential's id, may be
        repeated. `since` and `until` are Unix times, and `until` itself is left out.
        """
        wanted = AuditFilter(action, person, tuple(object or ()), since, until)
        # Read before the reply starts, so that a refusal still has its status.
        first = await center.overview.audit(request.user, vault, after, limit or PAGE, wanted)

        async def lines(page: Entries) -> AsyncIterator[bytes]:
            yield _encode_lines(page.entries)
            while page.next and limit is None:
                page = await center.overview.audit(request.user, vault, page.next, PAGE, wanted)
                yield _encode_lines(page.entries)

        return Stream(lines(first), media_type=JSON_LINES) if format == "jsonl" else Response(first)

    @get("/head")
    async def get_audit_head(request: Call) -> Head:
        """The latest sequence and hash, signed by the store."""
        return await center.overview.audit_head(request.user)

    return Router("/audit", route_handlers=[list_audit, get_audit_head], tags=["Audit"])
