"""`memories center`. Its commands load on first use, so that `memories --help` stays quick."""

from importlib import import_module

import click

from center.errors import CenterError
from gateway.errors import CannotStart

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
        """Not `runs`: inside an event loop, Ctrl+C would interrupt neither a prompt nor a wait."""
        from gateway.cli.output import printable

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # `| head` is no fault, and click ends quietly.
        except (CenterError, CannotStart, OSError) as error:
            click.echo(printable(str(error)), err=True)
            raise SystemExit(1) from error


def _commands() -> dict[str, click.Command]:
    families = (import_module(f"{__name__}.{family}") for family in _FAMILIES)
    return {command.name: command for family in families for command in family.COMMANDS}


@click.group(cls=_Center)
def center() -> None:
    """Manage a Center's members, grants, requests and audit log.

    The URL is --center-url, else MEMORIES_CENTER_URL, else the quickstart's. The bearers
    are MEMORIES_CENTER_TOKEN and the operator's MEMORIES_CENTER_ADMIN_TOKEN: each command's help
    says which it sends.
    """
