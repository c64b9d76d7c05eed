import click
from msgspec import UNSET

from center.access.members import MemberChange, NewMember
from gateway.cli.center import options
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_bearer, show_list
from gateway.cli.output import show

COLUMNS = ("id", "vault", "scope", "role", "projects")

_id = click.option("--id", "member_id", required=True, help="The member's name.")
_role = click.option("--role", help="reader, editor, admin or owner. It caps the scope.")


@click.group()
def member() -> None:
    """Manage named, lasting bearers."""


@member.command("list")
@connects("operator")
def list_members(center: Connection) -> None:
    """List the members of every vault."""
    reply = center.open().members()
    show_list(reply, reply.members, COLUMNS)


@member.command()
@_id
@click.option("--vault", help="Created if it is new. [default: default]")
@options.scope
@options.write
@_role
@options.projects
@options.general
@connects("operator")
def add(
    center: Connection,
    member_id: str,
    vault: str | None,
    scope: str | None,
    write: bool,
    role: str | None,
    projects: tuple[str, ...] = (),
    general: bool | None = None,
) -> None:
    """Add a member and print its token, once.

    The scope defaults to read, and the role to the lowest that allows the scope.
    """
    wanted = NewMember(vault, scope, write, role, projects or UNSET, general, id=member_id)
    show_bearer(center.open().add_member(wanted))


@member.command("set")
@_id
@click.option("--vault", help="Move it to this vault.")
@options.scope
@options.write
@_role
@options.projects
@options.general
@click.option("--all-projects", is_flag=True, help="Lift its limit to projects.")
@connects("operator")
def set_member(
    center: Connection,
    member_id: str,
    vault: str | None,
    scope: str | None,
    write: bool,
    role: str | None,
    projects: tuple[str, ...] = (),
    general: bool | None = None,
    all_projects: bool = False,
) -> None:
    """Change a member, and revoke the grants issued by or to it."""
    if all_projects and projects:
        raise click.UsageError("Give --project or --all-projects, not both.")
    reach = None if all_projects else projects or UNSET
    change = MemberChange(vault, scope, write, role, reach, general)
    show(center.open().set_member(member_id, change))


@member.command()
@_id
@connects("operator")
def remove(center: Connection, member_id: str) -> None:
    """Remove a member, and revoke the grants issued by or to it."""
    revoked = center.open().remove_member(member_id).revoked
    show({"removed": member_id, "revoked": revoked})


COMMANDS = (member,)
