"""config.toml: the Centers that an endpoint trusts."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from center import base64url
from center.access.tickets import parse_seed
from center.client import center_origin
from center.errors import Invalid
from center.validation import in_words

FILE_NAME = "config.toml"
Mode = Literal["standalone", "ticket", "saas"]


class TrustedCenter(msgspec.Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(pattern=r"^[!-~]{1,128}$")]
    url: str
    public_key: str
    mode: str = "ticket"

    def __post_init__(self) -> None:
        self.mode = self.mode.strip().lower()
        if self.mode not in ("ticket", "saas"):
            raise ValueError('`mode` is "ticket" or "saas"')
        self.url = _checked_url(self.url.strip(), may_have_path=self.mode == "ticket")
        self.public_key = _checked_key(self.public_key)


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    centers: tuple[TrustedCenter, ...] = ()

    def __post_init__(self) -> None:
        if len(self.public_keys) < len(self.centers):
            raise ValueError("two Centers have the same `id`")
        if sum(center.mode == "saas" for center in self.centers) > 1:
            raise ValueError('at most one Center has mode = "saas"')

    @property
    def saas(self) -> TrustedCenter | None:
        return next((center for center in self.centers if center.mode == "saas"), None)

    @property
    def mode(self) -> Mode:
        return "saas" if self.saas else "ticket" if self.centers else "standalone"

    @property
    def public_keys(self) -> dict[str, str]:
        return {center.id: center.public_key for center in self.centers}


def read_config(home: Path) -> Config:
    """Read config.toml. An error quotes no value, since one may be a misplaced secret."""
    path = home / FILE_NAME
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Config)
    except FileNotFoundError:
        if not path.is_symlink():
            return Config()
        fault = "it links to a file that is missing"
    except OSError as error:
        fault = f"it cannot be read: {error.strerror}"
    except UnicodeError:
        fault = "it is not UTF-8 text. Save it again as UTF-8"
    except tomllib.TOMLDecodeError as error:
        fault = f"it is not TOML: {error}"
    except msgspec.ValidationError as error:
        fault = str(in_words(error)).rstrip(".")
        if "unknown field" in fault or "a list" in fault:
            fault += ". Each [[centers]] table has id, url, public_key and mode, and never a secret"
    raise Invalid("{path}: {fault}.", path=path, fault=fault)


def _checked_url(url: str, *, may_have_path: bool) -> str:
    """Check a Center's URL. One that only signs tickets is never called, and may have a path."""
    path = urlsplit(url).path if may_have_path else ""
    try:
        return center_origin(url.removesuffix(path)) + path.rstrip("/")
    except Invalid as error:
        raise ValueError(f"`url`: {str(error).rstrip('.')}") from None


def _checked_key(text: str) -> str:
    try:
        return base64url.encode(parse_seed(text))
    except Invalid as error:
        raise ValueError(f"`public_key` {error}; `memories center public-key` prints it") from None
