from collections.abc import Callable

import click

from gateway.cli.environment import variables
from gateway.cli.running import existing_oauth_state, runs

_USED = ("DATABASE_PATH", "DATABASE_URL", "ADMIN_EMAIL", "ADMIN_PASSWORD")


@click.command("seed-admin")
@click.option(
    "--reset-password",
    is_flag=True,
    help="Set a new password instead, and end every session and connection.",
)
@runs
async def seed_admin(reset_password: bool) -> None:
    """Create the one owner, from ADMIN_EMAIL and ADMIN_PASSWORD or by prompt."""
    from gateway.oauth_state import open_oauth_state
    from gateway.settings import Settings
    from oauth.errors import BadOwner
    from oauth.owner import ALREADY_EXISTS, MISSING, checked_email, checked_password

    def ask(label: str, check: Callable[[str], str], *, secret: bool = False) -> str:
        while True:
            try:
                return check(click.prompt(label, hide_input=secret, confirmation_prompt=secret))
            except BadOwner as error:
                click.echo(f"{label} {error}.", err=True)

    settings = Settings.load({name: value for name, value in variables().items() if name in _USED})
    async with (existing_oauth_state if reset_password else open_oauth_state)(settings) as oauth:
        if (await oauth.owner.find() is not None) != reset_password:
            raise BadOwner(MISSING if reset_password else ALREADY_EXISTS)
        email = "" if reset_password else settings.admin_email or ask("E-mail", checked_email)
        password = settings.admin_password or ask("Password", checked_password, secret=True)
        if reset_password:
            await oauth.owner.reset_password(password)
            click.echo("The password is changed. Every session and connection has ended.")
        else:
            click.echo(f"Created owner {await oauth.owner.create(email, password)}.")
