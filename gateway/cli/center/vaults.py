import sys

import click

from gateway.cli.center import grants, members
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_list
from gateway.cli.invocation import runnable
from gateway.cli.output import printable, show


@click.group()
def vault() -> None:
    """List the vaults. Naming one for a member creates it."""


@vault.command("list")
@connects("either")
def list_vaults(center: Connection) -> None:
    """List every vault for the operator, and their own for anyone else."""
    reply = center.open().vaults()
    show_list(reply, reply.vaults, ("id", "name"))


@click.command()
@click.argument("name", metavar="[VAULT]", required=False)
@connects("either")
def access(center: Connection, name: str | None) -> None:
    """Show who can reach a vault.

    VAULT may be left out if the bearer sees only one.
    """
    client = center.open()
    if name is None:
        names = [each.name for each in client.vaults().vaults]
        if len(names) != 1:
            listing = runnable("memories center vault list")
            raise click.UsageError(f"Name a vault. `{listing}` shows them.")
        name = names[0]
    reply = client.access(name)
    if not sys.stdout.isatty():
        show(reply)
        return
    for title, rows, columns in (
        ("Members", reply.members, members.COLUMNS),
        ("\nStatic grants", reply.static_grants, members.COLUMNS),
        ("\nGrants", reply.grants, grants.COLUMNS),
        ("\nDevices", reply.devices, ("id", "name", "status", "member", "scope", "expires_at")),
    ):
        click.secho(title, bold=True)
        show_list(reply, rows, columns)
    if reply.needs_rotation:
        click.echo(printable(f"\nSealed cards to rotate: {', '.join(reply.needs_rotation)}"))


COMMANDS = (vault, access)
