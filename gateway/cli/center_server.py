import gc
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gateway.cli.account_flags import auth_config_flag, web_origin_flag, with_account_flags
from gateway.cli.environment import process_variables, read_env_file
from gateway.cli.running import runs
from gateway.config.setting_types import listening_address, static_grant
from gateway.errors import BadSettings

if TYPE_CHECKING:
    from gateway.config.settings import Settings


@click.command("memories-center")
@click.option(
    "--listen",
    default="http://127.0.0.1:9191",
    show_default=True,
    help="The address to serve plain HTTP on. TLS belongs to a proxy, even with https://.",
)
@click.option("--center-id", help="The name that tickets carry. [default: MEMORIES_CENTER_ID]")
@click.option(
    "--data",
    type=click.Path(file_okay=False),
    help="Host vaults in this folder. [default: MEMORIES_CENTER_DATA]",
)
@click.option(
    "--grant",
    "grants",
    multiple=True,
    metavar="TOKEN[:SCOPE[:VAULT]]",
    help="A static grant, besides those in MEMORIES_CENTER_GRANTS. Repeatable.",
)
@auth_config_flag
@web_origin_flag
@click.version_option(package_name="memories-gateway")
@runs
async def memories_center(
    listen: str,
    center_id: str | None,
    data: str | None,
    grants: tuple[str, ...],
    auth_config: str | None,
    web_origins: tuple[str, ...],
) -> None:
    """Serve the Center alone, with no OAuth and no /mcp. Without vaults it only signs tickets."""
    gc.disable()  # Until the server starts: imports make many objects and no garbage.
    from gateway.identity.passwords import Hasher
    from gateway.runtime import logs, server
    from gateway.runtime.jobs import SWEEP_SECONDS, Job
    from gateway.storage.backup_schedule import BackupSchedule
    from gateway.wiring.center_app import create_center_app
    from gateway.wiring.center_state import lock_jobs, open_center

    try:
        host, port = listening_address(listen)
    except ValueError as error:
        raise BadSettings(f"--listen: {error}") from None
    settings = center_settings(center_id, data, grants, auth_config, web_origins)
    logs.configure()
    async with AsyncExitStack() as resources:
        listener = resources.enter_context(server.listen(host, port))
        center, backups, jobs = None, None, []
        if settings.memories_center_data or settings.database_url:
            center = await resources.enter_async_context(open_center(settings, time.time, Hasher()))
            jobs = [Job("sweep", SWEEP_SECONDS, center.sweep), *lock_jobs(settings, center)]
            backups = BackupSchedule(settings, center, time.time)
            jobs += backups.jobs
        app = create_center_app(settings, center, time.time, listen.strip().lower(), backups)
        await server.serve(app, listener, jobs)


def center_settings(
    center_id: str | None,
    data: str | None,
    grants: tuple[str, ...],
    auth_config: str | None = None,
    web_origins: tuple[str, ...] = (),
) -> "Settings":
    """Never the quickstart's: they would make a signer of tickets host that folder's vaults."""
    from gateway.config.settings import Settings, a_center

    given = read_env_file(Path(".env")) | process_variables()
    given = with_account_flags(given, auth_config, web_origins)
    flags = {"MEMORIES_CENTER_ID": center_id, "MEMORIES_CENTER_DATA": data}
    given |= {name: value for name, value in flags.items() if value}
    used = {
        n: v for n, v in given.items() if n.startswith(("MEMORIES_", "DATABASE_URL", "PUBLIC_URL"))
    }
    settings = Settings.load(used, a_center, environment=given)
    try:
        every_grant = (*settings.memories_center_grants, *map(static_grant, grants))
    except ValueError as error:
        raise BadSettings(f"--grant: {error}") from None
    if grants and not (settings.memories_center_data or settings.database_url):
        raise BadSettings("--grant: needs --data, since a grant is for a hosted vault")
    return settings.model_copy(update={"memories_center_grants": every_grant})
