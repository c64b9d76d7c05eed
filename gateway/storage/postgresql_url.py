"""Reads DATABASE_URL as libpq would. Each option is honoured, or refused by its name.

asyncpg sends an option that it does not know to the server, where a proxy may drop it unseen.
"""

import logging
import os
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from gateway.errors import BadSettings

logger = logging.getLogger(__name__)

MALFORMED = (
    "is not a URL that can be read. Check its host, port and options, and percent-encode "
    "any of / ? # @ [ ] % in its user name and password"
)

_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_READ_BY_DRIVER = {
    *("host", "port", "dbname", "database", "user", "password", "passfile", "service"),
    *("sslmode", "sslpassword", "sslnegotiation", *_FILES),
    *("ssl_min_protocol_version", "ssl_max_protocol_version"),
    *("target_session_attrs", "krbsrvname", "gsslib"),
    # libpq also sends these as it connects, and Neon finds its endpoint in `options`.
    *("application_name", "client_encoding", "options"),
}
# The rest of libpq's options, each with the values that ask for what asyncpg does anyway.
_BEYOND_DRIVER = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "load_balance_hosts": ("disable",),
    "max_protocol_version": ("3.0", "3.2", "latest"),
    "min_protocol_version": ("3.0",),
    "replication": ("0", "false", "no", "off"),
    "requiressl": ("0",),
    "sslcertmode": ("allow",),
    "sslcompression": ("0",),
    "sslsni": ("1",),
    **dict.fromkeys(("hostaddr", "require_auth", "requirepeer", "sslcrldir", "sslkeylogfile"), ()),
    **dict.fromkeys(("scram_client_key", "scram_server_key", "oauth_issuer", "oauth_scope"), ()),
    **dict.fromkeys(("oauth_client_id", "oauth_client_secret"), ()),
}
# As in libpq, one that this system lacks has no effect. macOS calls the first TCP_KEEPALIVE.
_TCP_OPTIONS = {
    "keepalives_idle": getattr(socket, "TCP_KEEPIDLE", getattr(socket, "TCP_KEEPALIVE", None)),
    "keepalives_interval": getattr(socket, "TCP_KEEPINTVL", None),
    "keepalives_count": getattr(socket, "TCP_KEEPCNT", None),
    "tcp_user_timeout": getattr(socket, "TCP_USER_TIMEOUT", None),
}

SocketOption = tuple[int, int, int]
"""The level, option and value for `setsockopt`."""


@dataclass(frozen=True)
class PostgresqlUrl:
    for_driver: str = field(repr=False)
    connect_seconds: int | None
    socket_options: list[SocketOption]
    missing_files: list[str]
    """The options that name a certificate or key that is not there. Some sslmodes need none."""
    server_settings: Mapping[str, str] = field(repr=False)
    """Every option that is not libpq's, such as statement_timeout."""

    @classmethod
    def read(cls, url: str) -> "PostgresqlUrl":
        try:
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query, strict_parsing=True))
        except ValueError:  # Its message may quote a piece of the password.
            raise _refusal(MALFORMED) from None
        if parts.netloc.count("@") > 1:
            raise _refusal(MALFORMED)

        _settle_verification(options)
        _refuse_what_is_beyond_driver(options)
        options.pop("search_path", None)  # Each store has a schema of its own.
        options.setdefault("application_name", options.pop("fallback_application_name", "memories"))
        connect_seconds = _take_number(options, "connect_timeout", 5) or None
        socket_options = _take_socket_options(options)
        known = {name: options.pop(name) for name in _READ_BY_DRIVER if name in options}
        return cls(
            for_driver=f"{parts.scheme}://{parts.netloc}{parts.path}?{urlencode(known)}",
            connect_seconds=connect_seconds,
            socket_options=socket_options,
            missing_files=[n for n in _FILES if n in known and not os.access(known[n], os.F_OK)],
            server_settings=options,
        )


def _refusal(fault: str) -> BadSettings:
    return BadSettings(f"DATABASE_URL: {fault}")


def _settle_verification(options: dict[str, str]) -> None:
    if options.get("channel_binding") == "require":
        # asyncpg cannot bind. Checking the certificate and name also keeps out a man in the middle.
        if options.get("sslmode") == "disable":
            raise _refusal("channel_binding=require needs TLS, which sslmode=disable turns off")
        del options["channel_binding"]
        options["sslmode"] = "verify-full"
        options.setdefault("sslrootcert", os.environ.get("PGSSLROOTCERT") or "system")
        logger.warning(
            "DATABASE_URL: channel_binding=require is not supported, so sslmode=verify-full is "
            "used in its place. Write that, with an sslrootcert, to end this warning."
        )
    if options.get("sslrootcert") == "system":
        if options.setdefault("sslmode", "verify-full") != "verify-full":
            raise _refusal("sslrootcert=system needs sslmode=verify-full")
        if not (authorities := ssl.get_default_verify_paths().cafile):
            raise _refusal("sslrootcert=system found no authorities here. Give it a PEM file")
        options["sslrootcert"] = authorities


def _refuse_what_is_beyond_driver(options: dict[str, str]) -> None:
    for name, harmless in _BEYOND_DRIVER.items():
        if name in options and options.pop(name) not in harmless:
            unless = f", unless it is {' or '.join(harmless)}" if harmless else ""
            raise _refusal(f"{name} is not supported{unless}")


def _take_number(options: dict[str, str], name: str, default: int) -> int:
    text = options.pop(name, str(default))
    if not text.isdecimal() or len(text) > 9:
        raise _refusal(f"{name} must be a whole number, from 0 to 999999999")
    return int(text)


def _take_socket_options(options: dict[str, str]) -> list[SocketOption]:
    keeps_alive = bool(_take_number(options, "keepalives", 1))
    taken: list[SocketOption] = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, keeps_alive)]
    for name, option in _TCP_OPTIONS.items():
        if (value := _take_number(options, name, 0)) and option:
            with socket.socket() as trial:  # Each system has its own ranges.
                try:
                    trial.setsockopt(socket.IPPROTO_TCP, option, value)
                except OSError:
                    raise _refusal(f"{name} is out of this system's range") from None
            taken.append((socket.IPPROTO_TCP, option, value))
    return taken
