"""`memories service`: has the system start the quickstart, so that it survives a reboot."""

import sys
from pathlib import Path

import click

from gateway.cli import environment
from gateway.cli.invocation import advise
from gateway.cli.running import reporting_errors
from gateway.cli.service.definition import Definition
from gateway.cli.service.launchd import Launchd
from gateway.cli.service.systemd import Systemd
from gateway.errors import CannotStart

# None is a secret. Without them the service would fetch a model, or keep its files elsewhere.
_CARRIED_OVER = (
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "MEMORIES_EMBEDDING_MODEL"),
    *("MEMORIES_BACKUP_FOLDER", "MEMORIES_BACKUP_HOURS", "MEMORIES_BACKUP_KEEP"),
)


@click.group()
def service() -> None:
    """Keep the quickstart running, also after a reboot."""


@service.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=environment.quickstart_folder,
    help="A quickstart's folder. [default: the one served last]",
)
@reporting_errors()
def install(data: Path) -> None:
    """Write and start a systemd user unit, or a launchd agent on macOS.

    Run `memories quickstart` once first. Installing again replaces the service, and restarts it.
    """
    from gateway.cli.quickstart import require_set_up
    from gateway.config.settings import Settings

    manager, exported = _manager(), environment.process_variables()
    require_set_up(data)
    definition = Definition(
        (sys.executable, "-P", "-m", "gateway.cli", "quickstart", "--unattended", f"--data={data}"),
        {name: exported[name] for name in _CARRIED_OVER if name in exported},
    )
    notes = manager.install(definition)
    stored = environment.read_env_file(data / ".env")
    settings = {name.upper() for name in Settings.model_fields}
    if lost := sorted((settings & exported.keys()) - {*_CARRIED_OVER, *stored}):
        notes.append(f"It does not get {', '.join(lost)} from this shell: use {data / '.env'}.")
    click.echo(f"Installed {manager.file}, which serves {data}.")
    advise("If quickstart still runs in a terminal, stop it: the service then takes over.")
    advise("\n".join(notes))


@service.command()
@reporting_errors()
def uninstall() -> None:
    """Stop the service and remove it. The vault and its backups stay."""
    manager = _manager()
    if not manager.file.exists():
        click.echo("No service is installed.")
        return
    notes = manager.uninstall()
    click.echo(f"Stopped the service and removed {manager.file}. Your vault is untouched.")
    for note in notes:
        advise(note)


def _manager() -> Launchd | Systemd:
    if sys.platform not in ("darwin", "linux"):
        raise CannotStart("A service needs systemd or macOS.")
    return Launchd() if sys.platform == "darwin" else Systemd()
