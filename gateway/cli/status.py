"""`memories status`: the state of a server, or of the local endpoint."""

import shlex
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path

import click
import msgspec
from click.core import ParameterSource

from center.endpoint import config
from center.errors import NotFound, Unavailable
from center.status import BackupStatus, Holdings, ServerStatus
from gateway.cli import environment
from gateway.cli.center.connection import Command, Connection, connects
from gateway.cli.endpoint.sockets import endpoint_folder
from gateway.cli.endpoint.vault import show_daemon
from gateway.cli.invocation import advise
from gateway.cli.output import print_json, print_table
from gateway.cli.running import reporting_errors
from gateway.errors import BadSettings
from gateway.sizes import in_binary_units

DOWN, NOT_SERVING = 3, 4
_CURES = {
    "locked": "The vaults are locked. `memories center unlock` opens them.",
    "restart_required": "The store's disk failed. Mend it, then restart the server.",
    "not_ready": "A database, or AgentMemory, does not answer. The server's log says which.",
}


def _or_the_endpoints(ask_the_server: Command) -> Command:
    """Decide before the server's settings are read, since a fault in them is not the daemon's."""

    @wraps(ask_the_server)
    def run(server: bool, home: Path, as_json: bool, **given: object) -> None:
        if server or given["center_url"] is not None or not _means_the_endpoint(home):
            ask_the_server(home=home, as_json=as_json, **given)
        else:
            show_daemon(home, as_json=as_json)

    return run


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, as it does when piped.")
@click.option("--server", is_flag=True, help="Ask the server, even beside a local endpoint.")
@reporting_errors()
@_or_the_endpoints
@connects("operator")
def status(center: Connection, as_json: bool) -> None:
    """Show a server's state: its vaults, search, disk and last backup.

    It exits with 0 if the server is serving, 3 if it cannot be reached, and 4 if it is locked or
    cannot use its storage.

    With --home, or where a local endpoint is set up, it shows that endpoint's mode and state.
    """
    if not (url := center.url):
        raise BadSettings(
            "Which server? Run `memories quickstart` for one on this machine, or give --center-url "
            "for one elsewhere. For the local endpoint, start `memories daemon`."
        )
    as_json = as_json or not sys.stdout.isatty()
    try:
        found = center.open().server_status()
    except NotFound:
        raise BadSettings(
            f"{url} gives no status: it is an older version, or it has no admin token."
        ) from None
    except Unavailable as error:
        if as_json:
            print_json({"url": url, "state": "down"})
        advise(f"The server is down, or out of reach. {error}")
        _say_how_a_quickstart_starts(url)
        advise(f"If it is running, `memories doctor {url}` says what is in the way.")
        raise SystemExit(DOWN) from None
    if as_json:
        print_json({"url": url, **msgspec.to_builtins(found)})
    else:
        print_table((), [("Server", url), *_rows(found)])
        if found.holdings and found.holdings.long_operations:
            advise(
                "A long operation that was interrupted does not go on by itself. "
                'If it began in the web app, choose "Carry on" there. '
                'If not, {"op": "progress"} gives whoever began it the request to repeat.'
            )
    if found.state != "running":
        advise(_CURES[found.state])
        raise SystemExit(NOT_SERVING)


def _say_how_a_quickstart_starts(url: str) -> None:
    folder = environment.quickstart_folder()
    if environment.read_env_file(folder / ".env").get("MEMORIES_CENTER_URL") == url:
        advise(
            f"To start it, run `memories quickstart --data {shlex.quote(str(folder))}`. "
            "`memories service install` keeps it running."
        )


def _means_the_endpoint(home: Path) -> bool:
    """A daemon that has stopped counts too: a script may be asking whether to start it."""
    is_named = click.get_current_context().get_parameter_source("home") != ParameterSource.DEFAULT
    return is_named or endpoint_folder(home).exists() or (home / config.FILE_NAME).exists()


def _rows(found: ServerStatus) -> Iterator[tuple[str, str]]:
    yield "State", found.state.replace("_", " ")
    yield "Version", found.version
    yield "Started", _time(found.started_at)
    if found.holdings:
        yield from _holdings(found.holdings)
    if search := found.search:
        yield "Model", search.model or "none, so search is by keywords only"
        if search.model:
            yield "Waiting for it", f"{search.backlog:,}"
        yield "Index memory", in_binary_units(search.index_bytes)
    if found.database:
        size = f", {in_binary_units(found.database_bytes)}" if found.database_bytes else ""
        yield "Database", {"sqlite": "SQLite", "postgresql": "PostgreSQL"}[found.database] + size
    if disk := found.disk:
        free = f"{in_binary_units(disk.free_bytes)} of {in_binary_units(disk.total_bytes)}"
        yield "Free disk", free + (": nearly full" if disk.is_nearly_full else "")
    if found.backup:
        yield from _backups(found.backup)
    if found.erasure_pending:
        yield "Erasure", "pending: what was erased may still be in the store's files"


def _holdings(held: Holdings) -> Iterator[tuple[str, str]]:
    yield "Vaults", f"{held.vaults:,}, holding {in_binary_units(held.stored_bytes)}"
    if held.vaults > 1:
        sizes = (f"{it.name}: {in_binary_units(it.stored_bytes)}" for it in held.largest)
        yield "Largest", "\n".join(sizes)
    yield "Memories", f"{held.memories:,}"
    yield "Cards", f"{held.cards:,}"
    yield "Files", f"{held.files:,}"
    yield "Secrets", f"{held.credentials:,}"
    if held.long_operations:
        busy = (f"{count:,} unfinished in {name}" for name, count in held.long_operations.items())
        yield "Long operations", "\n".join(busy)
    if held.account_vaults:
        size = in_binary_units(held.account_bytes)
        yield "Accounts' vaults", f"{held.account_vaults:,} more, holding {size}"


def _backups(backup: BackupStatus) -> Iterator[tuple[str, str]]:
    if backup.every_hours:
        yield "Backups", f"every {backup.every_hours:,} h, to {backup.folder}"
    else:
        yield "Backups", "not scheduled: set MEMORIES_BACKUP_HOURS"
    if backup.every_hours or backup.last_at:
        yield "Last backup", _time(backup.last_at) if backup.last_at else "none yet"
    if backup.failure:
        yield "Backup failed", backup.failure


def _time(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone():%Y-%m-%d %H:%M}"
