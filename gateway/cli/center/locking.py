from pathlib import Path

import click

from gateway.cli.center.connection import Connection, connects
from gateway.cli.endpoint.managed import unlock_by_ticket
from gateway.cli.home import home_option
from gateway.cli.output import show
from gateway.cli.prompts import ask_password


@click.command()
@connects("operator")
def status(center: Connection) -> None:
    """Say whether the vaults are locked."""
    show(center.open().status())


@click.command()
@connects("operator")
def lock(center: Connection) -> None:
    """Drop the vaults' keys from memory. It revokes nothing."""
    show(center.open().lock())


@click.command()
@click.option(
    "--ticket",
    help="Open this machine's vault instead, with an unlock ticket and the device password. "
    "Nothing is sent to any Center.",
)
@home_option
@connects("operator")
def unlock(center: Connection, ticket: str | None, home: Path) -> None:
    """Open the vaults again.

    The password is asked for, or read from standard input.
    """
    if ticket is not None:
        unlock_by_ticket(ticket, home)
        return
    client = center.open()
    show(client.unlock(ask_password("Vault password")))


@click.command()
@connects("operator")
def rekey(center: Connection) -> None:
    """Change the vault password.

    The current and the new one are asked for, or read as two lines of standard input.
    """
    client = center.open()
    current = ask_password("Current vault password")
    rekeyed = client.rekey(current, ask_password("New vault password", twice=True))
    show(rekeyed)
    if rekeyed.erasure_pending:
        click.echo(
            "The old password may still open a copy of the store's files, since another process "
            "is reading them or the disk is full. The server keeps trying: it has finished once "
            "`memories center status` no longer shows that an erasure is pending.",
            err=True,
        )
    click.echo(
        "Now set MEMORIES_CENTER_VAULT_PASSWORD to the new password wherever the server gets it "
        "(after quickstart, the .env in its folder). It will not start with the old one.",
        err=True,
    )


COMMANDS = (status, lock, unlock, rekey)
