import json
from typing import TextIO

import click

from gateway.cli.output import show, show_rows
from gateway.cli.running import existing_oauth_state, oauth_settings, runs
from oauth.issuer import AUTH_METHODS, Issuer

_COLUMNS = ("id", "name", "origin", "used", "redirect_uris", "created_at")
_CREDENTIALS = ("client_id", "client_secret", "token_endpoint_auth_method", "redirect_uris")


@click.group()
def clients() -> None:
    """List, add and revoke OAuth clients."""


@clients.command("list")
@runs
async def list_clients() -> None:
    """List every client, the newest first."""
    async with existing_oauth_state(oauth_settings()) as oauth:
        show_rows(await oauth.clients.all(), _COLUMNS)


@clients.command()
@click.argument("name")
@click.option(
    "--redirect-uri",
    "redirect_uris",
    multiple=True,
    required=True,
    help="Where the client is called back. Repeat it for more than one.",
)
@click.option(
    "--auth-method",
    type=click.Choice(AUTH_METHODS),
    default="client_secret_basic",
    show_default=True,
    help="A secret is accepted by Basic or in the body, whichever of the two is named.",
)
@click.option("--jwks-uri", help="For private_key_jwt: where its public keys are published.")
@click.option(
    "--jwks-file",
    type=click.File(encoding="utf-8-sig"),
    help="For private_key_jwt: a file with its public keys.",
)
@runs
async def add(
    name: str,
    redirect_uris: tuple[str, ...],
    auth_method: str,
    jwks_uri: str | None,
    jwks_file: TextIO | None,
) -> None:
    """Register a client that cannot register itself."""
    from oauth.clients.metadata import Metadata
    from oauth.clients.registration import register

    if (jwks_uri or jwks_file) and auth_method != "private_key_jwt":
        raise click.UsageError("Keys are used only with --auth-method private_key_jwt.")
    try:
        jwks = json.load(jwks_file) if jwks_file else None
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"--jwks-file is not JSON in UTF-8: {error}") from error
    described = {
        "client_name": name,
        "redirect_uris": redirect_uris,
        "token_endpoint_auth_method": auth_method,
        "jwks_uri": jwks_uri,
        "jwks": jwks,
    }
    metadata = Metadata.parse(json.dumps(described).encode())
    settings = oauth_settings("PUBLIC_URL")
    issuer = Issuer(settings.public_url, app_schemes=frozenset(settings.redirect_schemes))
    async with existing_oauth_state(settings) as oauth:
        registered = await register(issuer, oauth.clients, metadata, by_operator=True)
    show({field: registered[field] for field in _CREDENTIALS if field in registered})
    if "client_secret" in registered:
        click.echo("Save the secret now: it is shown only once.", err=True)


@clients.command()
@click.argument("client_id")
@runs
async def revoke(client_id: str) -> None:
    """Forget a client, and end all its connections."""
    async with existing_oauth_state(oauth_settings()) as oauth:
        show({"revoked": client_id, "connections_ended": await oauth.clients.revoke(client_id)})
