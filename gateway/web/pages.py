"""What every HTML page shares: its headers, its cookies and its forms' tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from litestar import Request, Router
from litestar.config.csrf import CSRFConfig
from litestar.datastructures import Cookie
from litestar.middleware import DefineMiddleware
from litestar.response import Redirect, Template
from litestar.types import ControllerRouterHandler

from center.api.failures import refusal_for
from center.errors import CenterError
from gateway.patches.csrf import AsciiOnlyCsrf
from gateway.web.form_limit import limit_encoded_forms
from gateway.web.language import translated
from gateway.web.submissions import Submissions, new_token

AnyRequest = Request[Any, Any, Any]

# No form-action and no Cross-Origin-Opener-Policy: each breaks some client's hop back.
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "x-frame-options": "DENY",
    "referrer-policy": "strict-origin",
    "cache-control": "no-store",
}
_MAX_FORM_BYTES = 64 * 1024


@dataclass(frozen=True)
class Cookies:
    origin: str

    @property
    def secure(self) -> bool:
        return self.origin.startswith("https://")

    def name(self, purpose: str) -> str:
        # Browsers share loopback's cookies between ports.
        if self.secure:
            return f"__Host-memories_{purpose}"
        return f"memories_{purpose}_{urlsplit(self.origin).port or 80}"

    def read(self, request: AnyRequest, purpose: str) -> str:
        return request.cookies.get(self.name(purpose), "")

    def set(self, purpose: str, value: str, seconds: int) -> Cookie:
        name = self.name(purpose)
        return Cookie(name, value=value, max_age=seconds, secure=self.secure, httponly=True)

    def clear(self, purpose: str) -> Cookie:
        return self.set(purpose, "", 0)


def page(
    name: str, status: int = 200, headers: Mapping[str, str] | None = None, **context: object
) -> Template:
    headers = {**_HEADERS, **(headers or {})}
    context["new_token"] = new_token
    return Template(f"{name}.html", context=context, status_code=status, headers=headers)


def refused(name: str, error: CenterError, **context: Any) -> Template:
    """The same form again, saying what was wrong."""
    refusal = refusal_for(error)
    return page(name, refusal.status, refusal.headers, error=translated(error), **context)


def see_other(location: str, *cookies: Cookie) -> Redirect:
    return Redirect(location, status_code=303, headers=_HEADERS, cookies=list(cookies))


async def form_values(request: AnyRequest, name: str) -> list[str]:
    """The field's text values. An uploaded file is none."""
    return [value for value in (await request.form()).getall(name, []) if isinstance(value, str)]


async def form_value(request: AnyRequest, name: str) -> str:
    return next(iter(await form_values(request, name)), "")


def page_routes(
    handlers: Sequence[ControllerRouterHandler], cookies: Cookies, key: bytes
) -> Router:
    csrf = CSRFConfig(
        key.hex(), cookies.name("csrf"), cookie_secure=cookies.secure, cookie_httponly=True
    )
    return Router(
        "/",
        route_handlers=handlers,
        middleware=[
            limit_encoded_forms,
            DefineMiddleware(AsciiOnlyCsrf, config=csrf),
            Submissions(cookies.name("session")).once,
        ],
        request_max_body_size=_MAX_FORM_BYTES,
        opt={"cookies": cookies},
        include_in_schema=False,
    )
