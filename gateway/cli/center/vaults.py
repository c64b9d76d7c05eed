import sys

import click

from gateway.cli.center import grants, members
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_list
from gateway.cli.invocation import runnable
from gateway.cli.output import printable, show


@click.group()
def vault() -> None:
    """List, create, rename and delete vaults."""


@vault.command("list")
@connects("either")
def list_vaults(center: Connection) -> None:
    """List every vault for the operator, and their own for anyone else."""
    reply = center.open().vaults()
    show_list(reply, reply.vaults, ("id", "name"))


@vault.command("show")
@click.argument("name", metavar="VAULT")
@connects("operator")
def show_vault(center: Connection, name: str) -> None:
    """Count what a vault holds."""
    show(center.open().vault(name))


@vault.command()
@click.argument("name")
@connects("operator")
def create(center: Connection, name: str) -> None:
    """Create an empty vault."""
    show(center.open().create_vault(name))


@vault.command()
@click.argument("name", metavar="VAULT")
@click.argument("new_name")
@connects("operator")
def rename(center: Connection, name: str, new_name: str) -> None:
    """Rename a vault. Members, devices and assistants keep their access."""
    show(center.open().rename_vault(name, new_name))


@vault.command()
@click.argument("name", metavar="VAULT")
@click.option("--confirm", metavar="NAME", help="The vault's name, so as not to be asked for it.")
@connects("operator")
def delete(center: Connection, name: str, confirm: str | None) -> None:
    """Erase a vault for good, and end all access to it."""
    client = center.open()
    held = client.vault(name)
    if confirm is None:
        click.echo(
            f"This erases {held.name} for good, with its history and its trash.\n"
            f"  Memories: {held.memories:,}  Cards: {held.cards:,}  Files: {held.files:,}  "
            f"Secrets: {held.credentials:,}\n"
            f"  Members: {held.members:,}  Devices: {held.devices:,}  "
            "They lose access, and so does every assistant.\n"
            "To keep a copy, first download it on the Vaults page, or run "
            f"`{runnable('memories export')}` with the token of one of its members. "
            "A copy leaves out secrets and history.",
            err=True,
        )
        confirm = click.prompt("Type the vault's name to delete it", err=True)
    show(client.delete_vault(held.id, confirm=confirm))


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
