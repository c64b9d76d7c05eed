import time
from dataclasses import asdict
from operator import itemgetter

import click

from center.access.fence import asked_for, from_column
from gateway.cli.output import show, show_rows
from gateway.cli.running import existing_oauth_state, oauth_settings, runs

_COLUMNS = (
    "id",
    "client_name",
    "client_id",
    "target_name",
    "scope",
    "projects",
    "general",
    "created_at",
    "last_used_at",
    "assistant",
)


@click.group()
def connections() -> None:
    """See which assistants are connected, and narrow or disconnect one."""


@connections.command("list")
@click.option("--all", "ended_too", is_flag=True, help="Include revoked and expired connections.")
@runs
async def list_connections(ended_too: bool) -> None:
    """List the live connections, the newest first. Those of one assistant share `assistant`."""
    async with existing_oauth_state(oauth_settings()) as oauth:
        assistants, now = await oauth.assistants.everyones(), time.time()
    rows = [
        asdict(each) | {"assistant": assistant.id, "live": each.is_live(now)} | _reach(each.fence)
        for assistant in assistants
        for each in assistant.connections
    ]
    rows.sort(key=itemgetter("created_at"), reverse=True)
    if ended_too:
        show_rows(rows, (*_COLUMNS, "live", "revoked_at"))
    else:
        show_rows([row for row in rows if row["live"]], _COLUMNS)


def _reach(stored: str | None) -> dict[str, object]:
    fence = from_column(stored)
    return {"projects": fence and fence.projects, "general": not fence or fence.general}


@connections.command()
@click.argument("connection_id")
@click.option("--assistant", "whole", is_flag=True, help="End all its assistant's connections.")
@runs
async def revoke(connection_id: str, whole: bool) -> None:
    """End a connection. Its tokens stop working within a second."""
    from oauth.assistants import with_connection

    async with existing_oauth_state(oauth_settings()) as oauth:
        if whole:
            assistant = with_connection(await oauth.assistants.everyones(), connection_id)
            ended = await oauth.assistants.revoke(assistant)
            show({"revoked": connection_id, "connections_ended": len(ended)})
            return
        await oauth.connections.revoke(connection_id)
        assistants = await oauth.assistants.everyones()
    show({"revoked": connection_id})
    if any(connection_id in each.connection_ids and each.live(time.time()) for each in assistants):
        advice = f"To end it all, run this again with --assistant {connection_id}"
        click.echo(f"The same assistant is still connected another way. {advice}", err=True)


@connections.command()
@click.argument("connection_id")
@click.option("--scope", "kept", multiple=True, help="One to keep, such as memory:read.")
@click.option("--project", "projects", multiple=True, help="A project to keep. Repeatable.")
@click.option("--general", is_flag=True, help="With --project, keep reading what is in no project.")
@runs
async def narrow(
    connection_id: str, kept: tuple[str, ...], projects: tuple[str, ...] = (), general: bool = False
) -> None:
    """Take all other scopes or projects from a connection's assistant, wherever it is connected."""
    from gateway.identity.fences import fence_in
    from oauth.assistants import with_connection

    if not (kept or projects):
        raise click.UsageError("Give a --scope or a --project to keep.")
    fence = asked_for(projects or None, general or None)
    async with existing_oauth_state(oauth_settings()) as oauth:
        assistant = with_connection(await oauth.assistants.everyones(), connection_id)
        done: dict[str, object] = {"narrowed": assistant.id}
        if fence:
            await fence_in(oauth.assistants, assistant, fence)
            done |= {"projects": fence.projects, "general": fence.general}
        if kept:
            await oauth.assistants.narrow(assistant, kept)
            done["scope"] = " ".join(kept)
    show(done)
