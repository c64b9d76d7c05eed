import sys

import click

from center.errors import Invalid
from gateway.cli.center.connection import Connection, connects
from gateway.cli.output import show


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
@connects("operator")
def unlock(center: Connection) -> None:
    """Open the vaults again.

    The vault password is asked for, or read from standard input.
    """
    client = center.open()
    show(client.unlock(_password("Vault password")))


@click.command()
@connects("operator")
def rekey(center: Connection) -> None:
    """Change the vault password.

    The current and the new one are asked for, or read as two lines of standard input.
    """
    client = center.open()
    current = _password("Current vault password")
    show(client.rekey(current, _password("New vault password", twice=True)))
    click.echo(
        "Now set MEMORIES_CENTER_VAULT_PASSWORD to the new password wherever the server gets it "
        "(after quickstart, the .env in its folder). It will not start with the old one.",
        err=True,
    )


def _password(label: str, *, twice: bool = False) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(label, hide_input=True, confirmation_prompt=twice, err=True))
    try:
        password = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeError:
        raise Invalid("Standard input is not UTF-8 text.") from None
    if not password:
        raise Invalid(f"Standard input has no line with the {label.lower()}.")
    return password


COMMANDS = (status, lock, unlock, rekey)
