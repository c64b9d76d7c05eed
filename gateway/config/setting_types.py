"""How settings are read. A message here follows the variable's name, and never shows its value."""

import re
from collections.abc import Callable
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, PlainValidator, ValidationInfo

from center.errors import Invalid
from center.loopback import LOOPBACK_HOSTS
from gateway.config.auth_config import AuthConfig, read_auth_config

_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:]+")


def _http_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not _HOST.fullmatch(parts.hostname or ""):
        raise ValueError("must be a URL that starts with https:// or http://")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("must have no user, query or fragment")
    return parts


def origin(url: str) -> str:
    parts = _http_url(url)
    if parts.path.strip("/"):
        raise ValueError("must be an origin only, with no path: leave out /mcp")
    if parts.scheme == "http" and parts.hostname not in LOOPBACK_HOSTS:
        raise ValueError("must use https, unless its host is loopback")
    host = f"[{parts.hostname}]" if ":" in str(parts.hostname) else parts.hostname
    is_default_port = parts.port in (None, {"http": 80, "https": 443}[parts.scheme])
    return f"{parts.scheme}://{host}" + ("" if is_default_port else f":{parts.port}")


def listening_address(url: str) -> tuple[str, int]:
    parts = _http_url(url)
    if parts.path.strip("/"):
        raise ValueError("must be a host and a port, with no path")
    return str(parts.hostname), parts.port or {"http": 80, "https": 443}[parts.scheme]


def static_grant(text: str) -> str:
    from center.access.statics import StaticGrant  # It brings SQLAlchemy, which is slow to load.

    return _read_by(StaticGrant.parse, text)


def _seed(text: str) -> str:
    from center.access.tickets import parse_seed

    return _read_by(parse_seed, text)


def _auth_config(path: str, info: ValidationInfo) -> AuthConfig:
    return read_auth_config(Path(path).expanduser(), info.context or {})


def _read_by(parse: Callable[[str], object], text: str) -> str:
    try:
        parse(text)
    except Invalid as error:
        raise ValueError(str(error)) from None
    return text


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (items := [item.strip() for item in value.split(",") if item.strip()]):
        raise ValueError("must list something, or be left empty")
    return tuple(items)


def _proxy(entry: str) -> str:
    if entry.lower() in ("0", "1", "x-real-ip"):
        return entry.lower()
    try:
        return str(ip_network(entry, strict=False))
    except ValueError:
        raise ValueError("must be 1, x-real-ip, or a list of addresses and networks") from None


def matching(pattern: str, message: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.DOTALL):
            raise ValueError(message)
        return value

    return AfterValidator(check)


def _after(check: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(lambda value: check(value))


COMMA_SEPARATED = BeforeValidator(_split)
DISTINCT = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
EXPANDED = BeforeValidator(lambda path: Path(path).expanduser())
Place = Annotated[Path, EXPANDED]
AuthFile = Annotated[AuthConfig | None, PlainValidator(_auth_config)]
Seed = Annotated[str, _after(_seed)]
StaticGrants = Annotated[tuple[Annotated[str, _after(static_grant)], ...], COMMA_SEPARATED]
Origin = Annotated[str, _after(origin)]
BaseUrl = Annotated[str, _after(lambda url: _http_url(url).geturl().rstrip("/"))]
Bearer = Annotated[str, matching(r"[!-~]([ -~]*[!-~])?", "must be printable ASCII on one line")]
Names = Annotated[tuple[Annotated[str, _after(str.lower)], ...], COMMA_SEPARATED, DISTINCT]
Origins = Annotated[tuple[Origin, ...], COMMA_SEPARATED]
Proxies = Annotated[tuple[Annotated[str, _after(_proxy)], ...], COMMA_SEPARATED]
