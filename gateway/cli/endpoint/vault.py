"""The commands that create, open and use the daemon's vault."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click
import msgspec

from center.errors import CenterError, Invalid, Unavailable
from gateway.cli import environment
from gateway.cli.center import options
from gateway.cli.center.rpc_files import read_request, show_result
from gateway.cli.home import chosen_home, home_option
from gateway.cli.output import show
from gateway.cli.prompts import ask_password
from gateway.cli.running import reporting_errors

if TYPE_CHECKING:
    from center.endpoint.client import EndpointClient
    from center.endpoint.messages import EndpointStatus

DEVICE_PASSWORD = "Device password"
_ALSO_OF_A_CENTER = {f"memories {name}" for name in ("status", "lock", "unlock", "rekey", "rpc")}


@contextmanager
def as_owner(home: Path) -> Iterator["EndpointClient"]:
    from gateway.cli.endpoint.sockets import NoDaemon, connected

    try:
        with connected(home) as daemon:
            if _has_an_older_config(daemon, home):
                click.echo("The daemon read config.toml before it changed. Restart it.", err=True)
            yield daemon
    except NoDaemon:
        context = click.get_current_context(silent=True)
        may_mean_quickstart = context and context.command_path in _ALSO_OF_A_CENTER
        if context and may_mean_quickstart and not chosen_home() and (url := _running_quickstart()):
            name = context.info_name
            raise Unavailable(
                "Your quickstart is running at {url}. For it, run `memories {command}`.\n"
                "This command is for the local endpoint, a separate vault, which is not running.",
                url=url,
                command="status --server" if name == "status" else f"center {name}",
            ) from None
        raise


def _running_quickstart() -> str | None:
    stored = environment.read_env_file(environment.quickstart_folder() / ".env")
    try:
        socket.create_connection(("127.0.0.1", int(stored["PORT"])), timeout=1).close()
        return stored["MEMORIES_CENTER_URL"]
    except (KeyError, ValueError, OSError):
        return None


def _has_an_older_config(daemon: "EndpointClient", home: Path) -> bool:
    """Say whether config.toml changed since the daemon started.

    It never fails, since nothing may stand in the way of `memories lock`.
    """
    from center.endpoint.config import read_config

    try:
        return daemon.endpoint_status().centers != read_config(home).centers
    except CenterError as error:
        return isinstance(error, Invalid)  # No daemon starts with a faulty file.


def ask_new_password() -> str:
    return ask_password("New device password", twice=True)


def show_status(status: "EndpointStatus", *, as_json: bool = False) -> None:
    centers = [center.id for center in status.centers]
    show(msgspec.to_builtins(status) | {"centers": centers}, as_json=as_json)


def show_daemon(home: Path, *, as_json: bool) -> None:
    """Say which mode the daemon is in, and whether it is locked."""
    with as_owner(home) as daemon:
        show_status(daemon.endpoint_status(), as_json=as_json)


@click.command()
@home_option
@reporting_errors()
def init(home: Path) -> None:
    """Create the daemon's local vault.

    The device password is asked for, or read from standard input. Nobody can recover it.
    """
    with as_owner(home) as daemon:
        daemon.check("init")
        show_status(daemon.init(ask_new_password()))


@click.command()
@click.argument("backup", type=click.Path(path_type=Path), required=False)
@home_option
@reporting_errors()
def restore(backup: Path | None, home: Path) -> None:
    """Make the daemon's local vault from a backup.

    BACKUP is a file from `memories backup create`. Its password is asked for, or read from
    standard input, and becomes the device password. No existing vault is overwritten.
    """
    with as_owner(home) as daemon:
        daemon.check("restore")  # First, since no file would mend that refusal.
        if backup is None or not backup.is_file():
            raise click.UsageError("BACKUP must be a file that `memories backup create` made.")
        show_status(daemon.restore(backup, ask_password("Password of the backup")))


@click.command()
@home_option
@reporting_errors()
def unlock(home: Path) -> None:
    """Open the local vault, until it has been idle for 15 minutes.

    The device password is asked for, or read from standard input.
    """
    with as_owner(home) as daemon:
        daemon.check("unlock")
        show_status(daemon.unlock_vault(ask_password(DEVICE_PASSWORD)))


@click.command()
@home_option
@reporting_errors()
def lock(home: Path) -> None:
    """Drop the local vault's keys from memory."""
    with as_owner(home) as daemon:
        show_status(daemon.lock_vault())


@click.command()
@click.option("--end", is_flag=True, help="End the elevation now.")
@home_option
@reporting_errors()
def sudo(end: bool, home: Path) -> None:
    """Reach private content and credentials for 5 minutes.

    The device password is asked for, or read from standard input. No MCP grant is elevated.
    """
    with as_owner(home) as daemon:
        daemon.check("sudo")
        show_status(daemon.end_sudo() if end else daemon.sudo(ask_password(DEVICE_PASSWORD)))


@click.command()
@home_option
@reporting_errors()
def rekey(home: Path) -> None:
    """Change the device password.

    The current and the new one are asked for, or read as two lines of standard input.
    """
    with as_owner(home) as daemon:
        daemon.check("rekey")
        show_status(daemon.rekey_vault(ask_password(DEVICE_PASSWORD), ask_new_password()))


@click.command()
@options.request
@home_option
@reporting_errors()
def rpc(file: BinaryIO, home: Path) -> None:
    """Run a vault operation on the daemon, and print its result."""
    request = read_request(file)
    with as_owner(home) as daemon:
        show_result(daemon.rpc(request))
