from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from gateway.cli.center import options
from gateway.cli.center.replies import show_list, show_reply
from gateway.cli.endpoint.vault import as_owner
from gateway.cli.home import home_option
from gateway.cli.output import show
from gateway.cli.running import reporting_errors, runs

if TYPE_CHECKING:
    from center.access.grants import IssuedGrant

_SHOWN = ("id", "vault", "scope", "expiry")


def show_saved(grant: "IssuedGrant", file: Path) -> None:
    fields = msgspec.to_builtins(grant)
    show_reply({name: fields[name] for name in _SHOWN} | {"token_file": str(file.absolute())})


@click.group()
def mcp() -> None:
    """Let an assistant on this machine use the daemon's vault."""


@mcp.command()
@click.argument("vault")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.scope
@options.write
@options.minutes
@home_option
@reporting_errors()
def grant(vault: str, file: Path, scope: str | None, write: bool, minutes: int, home: Path) -> None:
    """Write a grant for VAULT to FILE. The scope defaults to read.

    No scope reaches private content or credentials. Run it again to renew the grant.
    """
    from center.access.grants import NewGrant
    from gateway.cli.endpoint.token_files import save_grant

    wanted = NewGrant(vault, scope, write, minutes)
    with as_owner(home) as daemon:
        daemon.check("mcp grant")
        show_saved(save_grant(file, lambda: daemon.issue_grant(wanted)), file)


@mcp.command("list")
@home_option
@reporting_errors()
def list_grants(home: Path) -> None:
    """List the active grants."""
    with as_owner(home) as daemon:
        reply = daemon.grants()
    show_list(reply, reply.grants, ("id", "vault", "scope", "issued_by", "expires_at"))


@mcp.command()
@click.argument("grant_id")
@home_option
@reporting_errors()
def revoke(grant_id: str, home: Path) -> None:
    """End a grant before it expires."""
    with as_owner(home) as daemon:
        show(daemon.revoke_grant(grant_id))


@mcp.command()
@click.option(
    "--token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="It is read for each call, so a renewed grant needs no restart.",
)
@click.option(
    "--tools",
    envvar="ALLOWED_TOOLS",
    show_envvar=True,
    default="",
    help="Comma-separated tool names that replace the default ones.",
)
@click.option(
    "--allow-reveal",
    is_flag=True,
    help="On a paired device, let the assistant read sealed secrets in the clear.",
)
@click.option(
    "--move-secrets/--no-move-secrets",
    envvar="MCP_MOVE_SECRETS",
    show_envvar=True,
    default=True,
    help="Move a credential in what the assistant saves to the vault's secrets. On by default.",
)
@home_option
@runs
async def serve(
    token_file: Path | None, tools: str, allow_reveal: bool, home: Path, move_secrets: bool = True
) -> None:
    """Offer the vault tools on standard input and output.

    A paired device adds its own tools. Without --token-file it offers only those, and needs no
    daemon.
    """
    from gateway.cli.endpoint.stdio import new_session
    from gateway.mcp.server import serve_stdio
    from gateway.runtime import logs

    allowlist = tools.replace(",", " ").split()
    session = await new_session(home, token_file, allowlist, allow_reveal, move_secrets)
    logs.configure()
    await serve_stdio(session)
