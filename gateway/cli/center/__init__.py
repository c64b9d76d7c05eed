"""`memories center`. Its commands load on first use, so that `memories --help` stays quick."""

from importlib import import_module

import click

from gateway.cli.running import reporting_errors

_FAMILIES = (
    "locking",
    "vaults",
    "members",
    "accounts",
    "grants",
    "requests",
    "audit",
    "tickets",
    "rpc",
)


class _Center(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _commands().get(cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        with reporting_errors():
            return super().invoke(ctx)


def _commands() -> dict[str, click.Command]:
    modules = [*(f"{__name__}.{family}" for family in _FAMILIES), "gateway.cli.endpoint.managed"]
    return {command.name: command for name in modules for command in import_module(name).COMMANDS}


@click.group(cls=_Center)
def center() -> None:
    """Manage a Center's members, grants, requests and audit log.

    The URL is --center-url, else MEMORIES_CENTER_URL, else the SaaS Center in config.toml, else
    the quickstart's. The bearers are MEMORIES_CENTER_TOKEN and the operator's
    MEMORIES_CENTER_ADMIN_TOKEN: each command's help says which it sends.
    """
