import click

from gateway.cli.output import show
from gateway.cli.running import existing_oauth_state, oauth_settings, runs


@click.group()
def keys() -> None:
    """Replace the keys that sign access tokens."""


@keys.command()
@runs
async def rotate() -> None:
    """Sign with a new key. Tokens already issued stay valid."""
    async with existing_oauth_state(oauth_settings("AUTH_SECRET")) as oauth:
        show({"key_id": await oauth.keys.rotate()})


@keys.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@runs
async def reset(yes: bool) -> None:
    """Adopt a new AUTH_SECRET, and disconnect every assistant."""
    async with existing_oauth_state(oauth_settings("AUTH_SECRET")) as oauth:
        if not yes:
            question = "Every assistant and browser will have to sign in again. No memory is lost."
            click.confirm(f"{question} Go on?", abort=True, err=True)
        show({"key_id": await oauth.keys.reset()})
    click.echo(
        "If a server is running with another AUTH_SECRET, restart it with this one.", err=True
    )
