"""`memories login` and `memories logout`. The terminal is an OAuth client like any other."""

import secrets
import socket
from urllib.parse import urlencode

import click
import msgspec
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from center.client import CenterClient, center_origin
from center.errors import CenterError
from gateway.cli import environment
from gateway.cli.invocation import advise
from gateway.cli.login_redirect import REGISTERED, await_redirect
from gateway.cli.login_tokens import Login, LoginFile
from gateway.cli.memory_http import Reply, ServerError, post_form, post_json
from gateway.cli.running import reporting_errors
from oauth import scopes

_TIMEOUT = 30
_COMMANDS = {
    "recall": {scopes.READ},
    "context": {scopes.READ},
    "save": {scopes.WRITE},
    "forget": {scopes.DELETE},
    "import": {scopes.TRANSFER, scopes.READ, scopes.WRITE},
    "export": {scopes.TRANSFER, scopes.READ},
}


class _Metadata(msgspec.Struct, frozen=True):
    issuer: str


@click.command()
@click.argument("url")
@click.option("--no-browser", is_flag=True, help="Sign in on another machine, and paste the reply.")
@reporting_errors()
def login(url: str, no_browser: bool) -> None:
    """Sign in to the server at URL through the browser.

    The commands and hooks then use that server. It replaces any earlier login.
    """
    url = center_origin(url.strip().rstrip("/").removesuffix("/mcp"))
    logins = LoginFile()
    earlier = logins.read()
    _check_issuer(url)
    client_id = _register(url)
    advise("On the page, tick “Forget” and “Import and export” too if you want those commands.")
    tokens = _authorize(url, client_id, browser=not no_browser)
    granted = set(logins.keep(url, client_id, tokens, _TIMEOUT).scope.split())
    usable = [name for name, needs in _COMMANDS.items() if needs <= granted]
    click.echo(f"Logged in to {url}. You can use: {', '.join(usable) or 'no command'}.")
    if earlier:
        _revoke(earlier)
    given = environment.process_variables()
    if "MEMORIES_CENTER_TOKEN" in given or given.get("MEMORIES_CENTER_URL", url).rstrip("/") != url:
        advise("Unset MEMORIES_CENTER_URL and MEMORIES_CENTER_TOKEN: they come before a login.")


@click.command()
@reporting_errors()
def logout() -> None:
    """End the login, here and on its server."""
    logins = LoginFile()
    if (current := logins.read()) is None:
        return click.echo("You are not logged in.")
    _revoke(current)
    logins.remove(_TIMEOUT)
    click.echo(f"Logged out of {current.url}.")
    return click.echo("If you have a quickstart, commands and hooks now use all of its vault.")


def _check_issuer(url: str) -> None:
    """Refuse a server that signs in under another name, whose tokens are not for this address."""
    try:
        with CenterClient(url, timeout=_TIMEOUT) as client:
            metadata = client.call("GET", "/.well-known/oauth-authorization-server", _Metadata)
    except CenterError as error:
        raise ServerError(f"No Memories server that offers a login answered. {error}") from error
    if metadata.issuer != url:
        raise ServerError(f"That server's own address is {metadata.issuer}. Log in to that.")


def _register(url: str) -> str:
    description = {
        "client_name": f"Terminal on {socket.gethostname().partition('.')[0]}",
        "redirect_uris": [REGISTERED],
        "grant_types": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_method": "none",
    }
    reply = post_json(f"{url}/register", description, _TIMEOUT)
    if not isinstance(client_id := reply.body.get("client_id"), str):
        raise ServerError(f"{url} did not register this terminal: {reply.reason}")
    return client_id


def _authorize(url: str, client_id: str, *, browser: bool) -> Reply:
    """Run the authorization code grant with PKCE, and return the token endpoint's reply."""
    state, verifier = secrets.token_urlsafe(16), secrets.token_urlsafe(48)
    shared = {"client_id": client_id, "resource": f"{url}/mcp"}
    request = shared | {
        "response_type": "code",
        "scope": " ".join((*scopes.BASIC, scopes.TRANSFER)),
        "state": state,
        "code_challenge": create_s256_code_challenge(verifier),
        "code_challenge_method": "S256",
    }

    def page_for(redirect: str) -> str:
        return f"{url}/authorize?{urlencode(request | {'redirect_uri': redirect})}"

    answer = await_redirect(page_for, state, browser=browser)
    if error := answer.get("error"):
        reason = "it was denied" if error == "access_denied" else answer.get("error_description")
        raise ServerError(f"You are not logged in: {reason or error}.")
    if answer.get("iss") != url or "code" not in answer:
        raise ServerError(f"That answer is incomplete, or is not from {url}. Log in again.")
    grant = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": verifier}
    tokens = post_form(f"{url}/token", shared | grant, _TIMEOUT)
    if tokens.body.get("error") == "invalid_grant":
        raise ServerError("That answer is no longer good: it lasts one minute. Log in again.")
    return tokens


def _revoke(ended: Login) -> None:
    form = {"token": ended.refresh_token, "client_id": ended.client_id}
    try:
        reply = post_form(f"{ended.url}/revoke", form, _TIMEOUT)
        if reply.status != 200 and reply.body.get("error") != "invalid_client":
            raise ServerError(reply.reason)
    except ServerError as error:
        advise(f"{error}\nSo its connection remains. Revoke it at {ended.url}/app/connections.")
