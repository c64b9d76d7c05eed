import click

from center.access.grants import NewGrant
from gateway.cli.center import options
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_bearer, show_list
from gateway.cli.output import show

COLUMNS = ("id", "vault", "grantee", "scope", "projects", "issued_by", "expires_at")


@click.group()
def grant() -> None:
    """Give access for minutes, and take it back."""


@grant.command("list")
@click.argument("vault", required=False)
@connects("either")
def list_grants(center: Connection, vault: str | None) -> None:
    """List the active grants."""
    reply = center.open().grants(vault)
    show_list(reply, reply.grants, COLUMNS)


@grant.command()
@click.option("--vault", help="[default: your own, or for the operator `default`]")
@options.scope
@options.write
@options.minutes
@options.projects
@options.general
@click.option("--grantee", help="The member that it acts as. [default: yourself]")
@connects("either")
def issue(
    center: Connection,
    vault: str | None,
    scope: str | None,
    write: bool,
    minutes: int,
    grantee: str | None,
    projects: tuple[str, ...] = (),
    general: bool | None = None,
) -> None:
    """Issue a grant and print its token, once. The scope defaults to read."""
    terms = (vault, scope, write, minutes, grantee)
    wanted = NewGrant(*terms, projects=projects or None, general=general)
    show_bearer(center.open().issue_grant(wanted))


@grant.command()
@click.argument("grant_id")
@connects("either")
def revoke(center: Connection, grant_id: str) -> None:
    """End a grant, and those that were delegated from it."""
    show(center.open().revoke_grant(grant_id))


COMMANDS = (grant,)
