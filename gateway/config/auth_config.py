"""The auth config: the TOML file that turns accounts on."""

import re
import ssl
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self, cast

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Smtp(_Table):
    host: str
    port: int | None = Field(None, ge=1, le=65535)
    tls: Literal["starttls", "tls"] = "starttls"
    sender: str = Field(alias="from")
    username: str | None = Field(None, min_length=1)
    password_env: str | None = None
    ca_file: str | None = None
    _password: str | None = PrivateAttr(None)
    _context: ssl.SSLContext = PrivateAttr()

    @property
    def password(self) -> str | None:
        return self._password

    @property
    def tls_context(self) -> ssl.SSLContext:
        return self._context

    @field_validator("host")
    @classmethod
    def _only_a_host(cls, host: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_.:-]+", host):
            raise ValueError("must be a host name or an address, such as smtp.example.com")
        return host

    @field_validator("sender")
    @classmethod
    def _one_address(cls, sender: str) -> str:
        from email.errors import HeaderParseError
        from email.policy import default  # Slow to load, and most servers send no mail.

        try:
            header = default.header_factory("from", sender)
            address = header.addresses[0] if len(header.addresses) == 1 else None
        except (HeaderParseError, IndexError, ValueError):
            address = None
        if not address or header.defects or not address.addr_spec.isascii():
            raise ValueError('must be one address, such as "Memories <noreply@example.com>"')
        return sender

    @model_validator(mode="after")
    def _resolve(self, info: ValidationInfo) -> Self:
        folder, environment = cast(tuple[Path, Mapping[str, str]], info.context)
        if (self.username is None) != (self.password_env is None):
            raise ValueError("needs both username and password_env, or neither")
        self._password = environment.get(self.password_env or "")
        if self.username and not self._password:
            # Not quoted, since the password itself may have been put there.
            raise ValueError("the variable that password_env names is not set")
        self._context = ssl.create_default_context()
        try:
            if self.ca_file:
                self._context.load_verify_locations(folder / Path(self.ca_file).expanduser())
        except OSError:
            raise ValueError("ca_file must be a readable PEM file") from None
        return self


class AuthConfig(_Table):
    registration_enabled: bool = False
    registration_mode: Literal["email", "username"] = "email"
    max_accounts: int = Field(10_000, ge=0)
    max_vault_mib: int = Field(256, ge=1, le=2**32)
    smtp: Smtp | None = None


def read_auth_config(path: Path, environment: Mapping[str, str]) -> AuthConfig:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return AuthConfig.model_validate(table, context=(path.parent, environment))
    except OSError as error:
        raise ValueError(f"the file cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise ValueError("the file is not UTF-8 text. Save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"the file is not TOML: {error}") from None
    except ValidationError as invalid:
        raise ValueError("; ".join(map(_in_words, invalid.errors()))) from None


def _in_words(fault: ErrorDetails) -> str:
    is_unknown = fault["type"] == "extra_forbidden"
    what = "there is no such key" if is_unknown else fault["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, fault['loc']))}: {what}"
