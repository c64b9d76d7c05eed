import click

from gateway.cli.backup import store_settings
from gateway.cli.invocation import advise
from gateway.cli.output import show
from gateway.cli.running import runs
from gateway.errors import BadSettings


@click.command()
@click.option(
    "--to-postgres",
    "url",
    required=True,
    is_flag=False,
    flag_value="",
    metavar="[URL]",
    help="An empty PostgreSQL database. [default: DATABASE_URL]",
)
@runs
async def migrate(url: str) -> None:
    """Copy both SQLite stores into PostgreSQL. Stop the server first.

    It copies everything or nothing, and leaves the SQLite files as they are.
    """
    from gateway.config.settings import Settings
    from gateway.storage.moving import move_to_postgresql
    from gateway.storage.stores import existing_files

    settings, rows = store_settings(), {}
    if not (url := Settings.load({"DATABASE_URL": url or settings.database_url}).database_url):
        raise BadSettings("Give --to-postgres the database's URL, or set DATABASE_URL.")

    def report(table: str, count: int) -> None:
        if count:
            rows[table] = count
            click.echo(f"Copied and compared {table}: {count:,}", err=True)

    files = existing_files(settings)
    await move_to_postgresql(files, url, report)
    show({"moved": [str(file.path) for file in files], "rows": sum(rows.values())})
    advise(
        "Now run `memories serve` with DATABASE_URL, and the same PUBLIC_URL, AUTH_SECRET and "
        "vault password. The SQLite files are unchanged, and will not follow from here on."
    )
