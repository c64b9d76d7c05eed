import shlex
from collections.abc import Callable
from pathlib import Path

import click

from gateway.cli.environment import process_variables, variables
from gateway.cli.running import existing_oauth_state, runs
from gateway.errors import CannotStart

_USED = ("DATABASE_PATH", "DATABASE_URL", "ADMIN_EMAIL", "ADMIN_PASSWORD")


@click.command("seed-admin")
@click.option(
    "--reset-password",
    is_flag=True,
    help="Set a new password instead, and end every session and connection.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="A quickstart's folder. [default: the server's settings, or the one served last]",
)
@runs
async def seed_admin(reset_password: bool, data: Path | None = None) -> None:
    """Create the one owner, from ADMIN_EMAIL and ADMIN_PASSWORD or by prompt."""
    from gateway.config.settings import Settings
    from gateway.wiring.oauth_state import open_oauth_state
    from oauth.errors import BadOwner
    from oauth.owner import ALREADY_EXISTS, MISSING, checked_email, checked_password

    def ask(label: str, check: Callable[[str], str], *, secret: bool = False) -> str:
        while True:
            try:
                return check(click.prompt(label, hide_input=secret, confirmation_prompt=secret))
            except BadOwner as error:
                click.echo(f"{label} {error}.", err=True)

    given = _in_quickstart(data) if data else variables()
    settings = Settings.load({name: value for name, value in given.items() if name in _USED})
    place = "DATABASE_URL" if settings.database_url else settings.database_path.absolute()
    async with (existing_oauth_state if reset_password else open_oauth_state)(settings) as oauth:
        owner = await oauth.owner.find()
        if (owner is not None) != reset_password:
            refusal = MISSING if reset_password else ALREADY_EXISTS
            same_folder = f" --data {shlex.quote(str(data))}" if data else ""
            raise BadOwner(
                "{reason}", reason=refusal.replace("`seed-admin", f"`seed-admin{same_folder}")
            )
        if owner:
            click.echo(f"Setting a new password for {owner.name}, in {place}.")
        email = "" if reset_password else settings.admin_email or ask("E-mail", checked_email)
        password = settings.admin_password or ask("Password", checked_password, secret=True)
        if reset_password:
            await oauth.owner.reset_password(password)
            click.echo("The password is changed. Every session and connection has ended.")
        else:
            click.echo(f"Created owner {await oauth.owner.create(email, password)}.")


def _in_quickstart(folder: Path) -> dict[str, str]:
    database = folder / "oauth.sqlite"
    if not database.is_file():
        raise CannotStart(f"--data: {folder} is not a quickstart's folder: it has no oauth.sqlite.")
    return process_variables() | {"DATABASE_PATH": str(database), "DATABASE_URL": ""}
