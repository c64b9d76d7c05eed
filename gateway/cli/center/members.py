import click
from msgspec import UNSET, structs

from center.access.members import MemberChange, NewMember
from center.team.messages import MAX_HOURS, IssuedInvitation, NewInvitation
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


@member.command()
@_id
@click.option("--link", is_flag=True, help="Give a link to choose a password at, not a token.")
@connects("operator")
def rotate(center: Connection, member_id: str, link: bool) -> None:
    """End a member's token or password, sessions, connections and grants. Print a new way in."""
    if link:
        _show_link(center, center.open().rotate_to_link(member_id))
    else:
        show_bearer(center.open().rotate_token(member_id))


@click.group()
def invitation() -> None:
    """Invite people, who choose a password and can connect assistants."""


@invitation.command("create")
@_id
@click.option("--vault", help="Created if it is new. [default: default]")
@options.scope
@_role
@options.projects
@options.general
@click.option(
    "--hours",
    type=click.IntRange(1, MAX_HOURS),
    default=MAX_HOURS,
    show_default=True,
    help="How long the link works.",
)
@connects("operator")
def invite(
    center: Connection,
    member_id: str,
    vault: str | None,
    scope: str | None,
    role: str | None,
    projects: tuple[str, ...],
    general: bool | None,
    hours: int,
) -> None:
    """Print a link that makes its holder a member. It works once."""
    reach = projects or UNSET
    wanted = NewInvitation(vault, scope, False, role, reach, general, id=member_id, hours=hours)
    _show_link(center, center.open().invite(wanted))


@invitation.command("list")
@connects("operator")
def list_invitations(center: Connection) -> None:
    """List the invitations of every vault."""
    reply = center.open().invitations()
    rows = [
        structs.asdict(each.member) | structs.asdict(each) | {"member": each.member.id}
        for each in reply.invitations
    ]
    show_list(reply, rows, ("id", "member", "vault", "role", "status", "expires_at"))


@invitation.command("cancel")
@click.argument("invitation_id", metavar="ID")
@connects("operator")
def cancel_invitation(center: Connection, invitation_id: str) -> None:
    """Stop a link from working."""
    ended = center.open().cancel_invitation(invitation_id)
    show({"id": ended.id, "member": ended.member.id, "status": ended.status})


def _show_link(center: Connection, issued: IssuedInvitation) -> None:
    url = f"{center.url}/join?code={issued.code}"
    show({"id": issued.id, "member": issued.member.id, "url": url, "expires_at": issued.expiry})


COMMANDS = (member, invitation)
