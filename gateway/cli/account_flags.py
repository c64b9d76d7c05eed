"""The flags that both servers take for accounts and for other origins."""

from collections.abc import Mapping, Sequence

import click

_ORIGINS = "MEMORIES_CENTER_WEB_ORIGINS"

auth_config_flag = click.option(
    "--auth-config",
    metavar="FILE",
    help="Turn on accounts with this TOML file. [default: MEMORIES_CENTER_AUTH_CONFIG]",
)
web_origin_flag = click.option(
    "--web-origin",
    "web_origins",
    multiple=True,
    metavar="ORIGIN",
    help=f"Let its pages call /v1 with a bearer, besides those in {_ORIGINS}. Repeatable.",
)


def with_account_flags(
    variables: Mapping[str, str], auth_config: str | None, web_origins: Sequence[str]
) -> dict[str, str]:
    origins = ",".join(filter(None, (variables.get(_ORIGINS), *web_origins)))
    flags = {"MEMORIES_CENTER_AUTH_CONFIG": auth_config, _ORIGINS: origins}
    return {**variables, **{name: value for name, value in flags.items() if value}}
