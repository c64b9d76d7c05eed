"""Which Center a command talks to, and with which bearer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from inspect import cleandoc, signature
from pathlib import Path
from typing import Literal, cast

import click

from center.client import CenterClient, center_origin
from center.endpoint.config import read_config
from center.errors import Forbidden, Invalid, Unauthenticated
from gateway.cli import environment
from gateway.cli.center import options
from gateway.cli.home import home_option
from gateway.errors import BadSettings

ADMIN_TOKEN, TOKEN = "MEMORIES_CENTER_ADMIN_TOKEN", "MEMORIES_CENTER_TOKEN"

Who = Literal["anyone", "operator", "member", "either"]
Command = Callable[..., None]

# The first that is set is sent, and a refusal is never retried with the next.
_BEARERS: dict[Who, tuple[str, ...]] = {
    "anyone": (),
    "operator": (ADMIN_TOKEN,),
    "member": (TOKEN,),
    "either": (TOKEN, ADMIN_TOKEN),
}
_OPTIONS = (
    click.option("--center-url", metavar="ORIGIN", help="[default: MEMORIES_CENTER_URL]"),
    options.ca_file,
    options.insecure,
)
_AS = click.option(
    "--as", "chosen", type=click.Choice(["member", "operator"]), help="Which bearer to send."
)


def choose_url(flag: str | None, variables: Mapping[str, str]) -> str | None:
    places = {
        "--center-url": flag,
        "MEMORIES_CENTER_URL": variables.get("MEMORIES_CENTER_URL"),
    }
    for place, url in places.items():
        if url is not None:
            try:
                return center_origin(url)
            except Invalid as error:
                raise BadSettings(f"{place}: {error}") from None
    return None


@dataclass(frozen=True)
class Connection:
    who: Who
    url_flag: str | None
    ca_file: Path | None
    insecure: bool
    variables: Mapping[str, str] = field(repr=False)
    home: Path | None = None

    @property
    def url(self) -> str | None:
        return choose_url(self.url_flag, self.variables) or _saas_url(self.home)

    @property
    def bearer_name(self) -> str | None:
        return next((name for name in _BEARERS[self.who] if name in self.variables), None)

    def open(self) -> CenterClient:
        """Open a client, which is closed when the command ends."""
        if not (url := self.url):
            raise BadSettings("Which Center? Give --center-url, or set MEMORIES_CENTER_URL.")
        if _BEARERS[self.who] and not self.bearer_name:
            raise BadSettings(f"Set {' or '.join(_BEARERS[self.who])} to a bearer for {url}.")
        token = self.variables[self.bearer_name].strip() if self.bearer_name else None
        client = CenterClient(url, token, ca_file=self.ca_file, insecure=self.insecure)
        return click.get_current_context().with_resource(client)


def connects(who: Who) -> Callable[[Command], Command]:
    """Add the connection's flags, and hand the command a `Connection` as its first argument."""

    def decorate(command: Command) -> Command:
        has_own_home = "home" in signature(command).parameters

        @wraps(command)
        def run(
            center_url: str | None,
            ca_file: Path | None,
            insecure: bool,
            chosen: Who | None = None,
            **given: object,
        ) -> None:
            home = cast(Path, given["home"] if has_own_home else given.pop("home"))
            variables = _variables_for(center_url, home)
            connection = Connection(chosen or who, center_url, ca_file, insecure, variables, home)
            try:
                command(connection, **given)
            except (Forbidden, Unauthenticated) as error:
                if (chosen or who) == "either" and {TOKEN, ADMIN_TOKEN} <= variables.keys():
                    hint = f"That was sent with {TOKEN}. For the admin token, pass --as operator."
                    raise type(error)("{reason}\n{hint}", reason=error, hint=hint) from None
                raise

        if bearers := _BEARERS[who]:
            sends = " if it is set, else ".join(bearers)
            run.__doc__ = f"{cleandoc(command.__doc__ or '')}\n\nSends {sends}."
        decorated: Command = run if has_own_home else home_option(run)
        for option in reversed((*_OPTIONS, _AS) if who == "either" else _OPTIONS):
            decorated = option(decorated)
        return decorated

    return decorate


def _saas_url(home: Path | None) -> str | None:
    saas = read_config(home).saas if home else None
    return saas.url if saas else None


def _variables_for(url_flag: str | None, home: Path) -> dict[str, str]:
    """Choose the variables to read. The quickstart's secrets go only to its own Center."""
    variables, given = environment.variables(quietly=True), given_variables()
    if variables == given:
        return given
    chosen = choose_url(url_flag, {}) or _saas_url(home)
    is_its_own = chosen in (None, variables.get("MEMORIES_CENTER_URL"))
    return environment.variables() if is_its_own else given


def given_variables() -> dict[str, str]:
    """Return the variables that the user set, without the quickstart's."""
    return environment.read_env_file(Path(".env")) | environment.process_variables()
