"""The kinds of secret that a person can save, and the fields of each."""

from dataclasses import dataclass
from typing import Any

from center.credentials import profiles
from center.errors import Invalid, NotFound
from center.messages import message_key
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


_SERVICE, _USERNAME = (
    Entry("service", message_key("Service")),
    Entry("username", message_key("Username")),
)
_URL = Entry("url", message_key("Address"), message_key("https://…"))
_SEED = message_key("Base32, or an otpauth:// link")

FORMS = {
    "login": SecretForm(
        message_key("Logins"),
        profiles.LoginCard,
        (
            _USERNAME,
            Entry("password", message_key("Password"), is_secret=True, is_required=True),
            _URL,
            Entry("otp", message_key("One-time code key"), _SEED, is_secret=True),
        ),
    ),
    "token": SecretForm(
        message_key("Tokens"),
        profiles.TokenCard,
        (
            Entry("token", message_key("Token"), is_secret=True, is_required=True),
            _SERVICE,
            _URL,
            Entry("expires", message_key("Expires")),
        ),
    ),
    "otp": SecretForm(
        message_key("One-time codes"),
        profiles.OtpCard,
        (
            Entry("secret", message_key("Key"), _SEED, is_secret=True, is_required=True),
            _SERVICE,
            _USERNAME,
        ),
    ),
    "account": SecretForm(
        message_key("Accounts"),
        profiles.AccountCard,
        (
            _SERVICE,
            _USERNAME,
            Entry("email", message_key("E-mail")),
            _URL,
            Entry("password", message_key("Password"), is_secret=True),
        ),
    ),
    "env": SecretForm(
        message_key("Environments"),
        profiles.EnvCard,
        (
            Entry(
                "variables",
                message_key("Variables"),
                message_key("as in a .env file"),
                True,
                True,
                rows=6,
            ),
        ),
    ),
    "credential": SecretForm(
        message_key("Secrets"),
        profiles.CredentialSet,
        (Entry("secret", message_key("Secret"), is_secret=True, is_required=True, rows=3),),
    ),
}


def form_named(name: str) -> str:
    if name not in FORMS:
        raise NotFound("There is no such kind of secret.")
    return name


def variables_in(text: str) -> dict[str, str]:
    try:
        return dict(read_assignments(text))
    except BadLine as line:
        raise Invalid("Line {number} is not NAME=value.", number=line.number) from None
