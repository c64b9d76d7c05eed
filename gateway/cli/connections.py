import time
from dataclasses import asdict

import click

from gateway.cli.output import show, show_rows
from gateway.cli.running import existing_oauth_state, oauth_settings, runs

_COLUMNS = ("id", "client_name", "client_id", "target_name", "scope", "created_at", "last_used_at")


@click.group()
def connections() -> None:
    """See which assistants are connected, and disconnect one."""


@connections.command("list")
@click.option("--all", "ended_too", is_flag=True, help="Include revoked and expired connections.")
@runs
async def list_connections(ended_too: bool) -> None:
    """List the live connections, the newest first."""
    async with existing_oauth_state(oauth_settings()) as oauth:
        established, now = await oauth.connections.established(), time.time()
    rows = [asdict(each) | {"live": each.is_live(now)} for each in established]
    if ended_too:
        show_rows(rows, (*_COLUMNS, "live", "revoked_at"))
    else:
        show_rows([row for row in rows if row["live"]], _COLUMNS)


@connections.command()
@click.argument("connection_id")
@runs
async def revoke(connection_id: str) -> None:
    """End a connection. Its tokens stop working within a second."""
    async with existing_oauth_state(oauth_settings()) as oauth:
        await oauth.connections.revoke(connection_id)
    show({"revoked": connection_id})
