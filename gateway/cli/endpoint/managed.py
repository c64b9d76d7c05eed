"""The `memories center` commands that talk to the local daemon, and never to a Center."""

from contextlib import suppress
from pathlib import Path

import click

from center.endpoint.config import read_config
from center.errors import Unavailable
from gateway.cli.center.replies import show_bearer, show_list
from gateway.cli.endpoint.mcp import show_saved
from gateway.cli.endpoint.token_files import save_grant
from gateway.cli.endpoint.vault import DEVICE_PASSWORD, as_owner, ask_new_password, show_status
from gateway.cli.home import home_option
from gateway.cli.prompts import ask_password

_ticket = click.option("--ticket", required=True, help="As the Center's operator issued it.")


@click.command("list")
@home_option
def list_centers(home: Path) -> None:
    """List the Centers in this machine's config.toml."""
    centers = read_config(home).centers
    show_list({"centers": centers}, centers, ("id", "mode", "url", "public_key"))
    with suppress(Unavailable), as_owner(home):
        pass  # It warns if a daemon is running with other Centers.


@click.command()
@_ticket
@home_option
def enroll(ticket: str, home: Path) -> None:
    """Create this machine's vault, with a bootstrap ticket.

    The device password is asked for, or read from standard input. It never leaves the machine.
    """
    with as_owner(home) as daemon:
        daemon.check("center enroll", ticket)
        show_status(daemon.enroll(ticket, ask_new_password()))


@click.command("import-grant")
@_ticket
@click.option(
    "--token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the token there, for `memories mcp serve`. [default: print it]",
)
@home_option
def import_grant(ticket: str, token_file: Path | None, home: Path) -> None:
    """Turn a grant ticket into an MCP grant on this machine."""
    with as_owner(home) as daemon:
        if token_file:
            show_saved(save_grant(token_file, lambda: daemon.import_grant(ticket)), token_file)
        else:
            show_bearer(daemon.import_grant(ticket))


def unlock_by_ticket(ticket: str, home: Path) -> None:
    with as_owner(home) as daemon:
        daemon.check("center unlock --ticket", ticket)
        show_status(daemon.unlock_vault(ask_password(DEVICE_PASSWORD), ticket))


COMMANDS = (list_centers, enroll, import_grant)
