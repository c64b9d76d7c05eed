"""Empties Litestar's private caches of parsed forms, queries and cookies after each request.

It keeps the last 1,024 of each, with no setting against it. That would leave passwords in memory,
and let a stranger fill gigabytes of it.
"""

from litestar._kwargs.extractors import create_query_default_dict
from litestar._parsers import parse_cookie_string, parse_query_string, parse_url_encoded_form_data
from litestar.types import ASGIApp, Receive, Scope, Send

_CACHES = (
    parse_url_encoded_form_data,
    parse_query_string,
    create_query_default_dict,
    parse_cookie_string,
)


def forget_parsed_requests(app: ASGIApp) -> ASGIApp:
    async def forgetting(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        finally:
            for cache in _CACHES:
                cache.cache_clear()

    return forgetting
