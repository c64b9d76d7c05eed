import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from center.errors import Corrupt, WrongPassword
from gateway.cli.environment import variables
from gateway.cli.output import printable, show
from gateway.cli.running import runs
from gateway.errors import CannotStart
from oauth.errors import WrongSecret

if TYPE_CHECKING:
    from gateway.config.settings import Settings

_PLACES = ("DATABASE_PATH", "DATABASE_URL", "MEMORIES_CENTER_DATA")
_SECRETS = ("AUTH_SECRET", "BETTER_AUTH_SECRET", "MEMORIES_CENTER_VAULT_PASSWORD")
_EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def backup() -> None:
    """Back up the SQLite stores, check a backup, and restore one."""


@backup.command()
@click.argument("target", type=click.Path())
@runs
async def create(target: str) -> None:
    """Copy both stores into one file. The server can keep running.

    TARGET is a new file, or a folder, in which the file is named after the time.
    """
    from gateway.storage import backup
    from gateway.storage.stores import existing_files

    files, now = existing_files(_on_sqlite(store_settings())), int(time.time())
    path = _named(target, now)
    stores = list(backup.create(files, path, now).sha256)
    show({"file": str(path), "bytes": path.stat().st_size, "created_at": now, "stores": stores})
    click.echo(
        "A backup holds no secret. Keep AUTH_SECRET and the vault password too (after "
        "quickstart, the .env in its folder): without the password, nobody can read the vaults.",
        err=True,
    )


@backup.command()
@click.argument("file", type=_EXISTING)
@runs
async def verify(file: Path) -> None:
    """Check a backup without restoring it.

    With MEMORIES_CENTER_VAULT_PASSWORD, it also checks every signature and the audit chain.
    """
    from gateway.storage import backup
    from gateway.storage.verifying import verify_center, verify_signing_keys

    with backup.unpacked(file) as (manifest, folder):
        settings, stores = store_settings(folder), list(manifest.sha256)
        found: dict[str, object] = {"ok": True, "created_at": manifest.created_at, "stores": stores}
        try:
            if "store/memories.db" in stores and settings.memories_center_vault_password:
                found |= asdict(await verify_center(settings))
            elif "store/memories.db" in stores:
                unchecked = "the signatures and the audit chain were not checked"
                click.echo(f"MEMORIES_CENTER_VAULT_PASSWORD is not set, so {unchecked}.", err=True)
            if "oauth.sqlite" in stores and settings.auth_secret:
                found["signing_keys"] = await verify_signing_keys(settings)
        except (WrongPassword, WrongSecret) as error:
            name = _SECRETS[0] if isinstance(error, WrongSecret) else _SECRETS[-1]
            raise backup.BadBackup(
                f"{name} does not open {file}. Set it as it was when the backup was made."
            ) from None
        except Corrupt as error:
            raise backup.BadBackup(f"{file} is damaged.\n{printable(str(error))}") from None
    show(found)


@backup.command()
@click.argument("file", type=_EXISTING)
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="One folder for both stores, as quickstart keeps them. [default: where the settings say]",
)
@runs
async def restore(file: Path, data: Path | None) -> None:
    """Put a backup's stores where there are none. It overwrites nothing."""
    from gateway.storage import backup

    restored = backup.restore(file, _on_sqlite(store_settings(data)))
    show({"restored": [str(store.path) for store in restored]})
    click.echo(
        "Serve it with the AUTH_SECRET and vault password that it had (after quickstart, copy its "
        ".env into the folder). Access that was revoked since the backup works again: revoke it. "
        "What was purged since is back: purge it again.",
        err=True,
    )


def store_settings(folder: Path | None = None) -> "Settings":
    """Only what concerns the stores, so that a fault in another setting blocks no repair."""
    from gateway.config.settings import Settings

    given = {name: value for name, value in variables().items() if name in _PLACES + _SECRETS}
    if folder:
        places = (str(folder / "oauth.sqlite"), "", str(folder))
        given |= dict(zip(_PLACES, places, strict=True))
    return Settings.load(given)


def _named(target: str, now: int) -> Path:
    if Path(target).is_dir() or target.endswith("/"):
        return Path(target, time.strftime("memories-%Y%m%dT%H%M%SZ.zip", time.gmtime(now)))
    return Path(target)


def _on_sqlite(settings: "Settings") -> "Settings":
    if settings.database_url:
        raise CannotStart(
            "DATABASE_URL is set, so the stores are in PostgreSQL. Use its own tools:\n"
            '  (umask 077; pg_dump --format=custom --schema="memories_*" "$DATABASE_URL" > FILE)\n'
            '  pg_restore --single-transaction --no-owner --dbname="$DATABASE_URL" FILE'
        )
    return settings
