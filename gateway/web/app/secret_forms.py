"""The kinds of secret that a person can save, and the fields of each."""

from dataclasses import dataclass
from typing import Any

from center.credentials import profiles
from center.errors import Invalid
from center.vault.operation import Operation
from gateway.patches.dotenv_lines import BadLine, read_assignments


@dataclass(frozen=True)
class Entry:
    name: str
    label: str
    hint: str = ""
    is_secret: bool = False
    is_required: bool = False
    rows: int = 0


@dataclass(frozen=True)
class SecretForm:
    plural: str
    operation: type[Operation[Any]]
    entries: tuple[Entry, ...]


_SERVICE, _USERNAME = Entry("service", "Service"), Entry("username", "Username")
_URL = Entry("url", "Address", "https://…")
_SEED = "Base32, or an otpauth:// link"

FORMS = {
    "login": SecretForm(
        "Logins",
        profiles.LoginCard,
        (
            _USERNAME,
            Entry("password", "Password", is_secret=True, is_required=True),
            _URL,
            Entry("otp", "One-time code key", _SEED, is_secret=True),
        ),
    ),
    "token": SecretForm(
        "Tokens",
        profiles.TokenCard,
        (Entry("token", "Token", is_secret=True, is_required=True), _SERVICE, _URL),
    ),
    "otp": SecretForm(
        "One-time codes",
        profiles.OtpCard,
        (Entry("secret", "Key", _SEED, is_secret=True, is_required=True), _SERVICE, _USERNAME),
    ),
    "account": SecretForm(
        "Accounts",
        profiles.AccountCard,
        (
            _SERVICE,
            _USERNAME,
            Entry("email", "E-mail"),
            _URL,
            Entry("password", "Password", is_secret=True),
        ),
    ),
    "env": SecretForm(
        "Environments",
        profiles.EnvCard,
        (Entry("variables", "Variables", "as in a .env file", True, True, rows=6),),
    ),
    "credential": SecretForm(
        "Secrets",
        profiles.CredentialSet,
        (Entry("secret", "Secret", is_secret=True, is_required=True, rows=3),),
    ),
}


def variables_in(text: str) -> dict[str, str]:
    try:
        return dict(read_assignments(text))
    except BadLine as line:
        raise Invalid("Line {number} is not NAME=value.", number=line.number) from None
