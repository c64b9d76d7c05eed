"""The list that a person came from, with its filters and page, so that they can return to it.

A link out of a list names it in `from`. `Context.link` hands that on from one page to the next.
"""

from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, urlencode

from gateway.web.app.context import Context

_NOT_PART_OF_A_LIST = ("vault", "changed", "from")


def this_list(ctx: Context, **changes: object) -> str:
    """Name the list that this request shows, as the value of a link's `from`."""
    path = ctx.section.path if ctx.section else "/app/"
    query = urlencode(_kept(parse_qsl(ctx.request.url.query), changes))
    return f"{path}?{query}" if query else path


def list_url(ctx: Context, home: str = "/app/", **more: object) -> str:
    """Give the address of the list that the request's `from` names, or else of `home`."""
    return url_of(ctx, ctx.query("from"), home, **more)


def list_title(ctx: Context, home: str = "/app/") -> str:
    """Name the list that `list_url` leads to."""
    titles = {section.path: section.title for section in ctx.sections}
    return titles.get(ctx.query("from").partition("?")[0]) or titles[home]


def url_of(ctx: Context, named: str, home: str = "/app/", /, **more: object) -> str:
    path, _, query = named.partition("?")
    if not any(path == section.path for section in ctx.sections):  # So never another site.
        path, query = home, ""
    address = ctx.url(path)
    filters = urlencode(_kept(parse_qsl(query), more))
    return f"{address}{'&' if '?' in address else '?'}{filters}" if filters else address


def _kept(query: Iterable[tuple[str, str]], changes: Mapping[str, object]) -> dict[str, object]:
    kept = {name: value for name, value in query if name not in _NOT_PART_OF_A_LIST}
    return {name: value for name, value in {**kept, **changes}.items() if value}
