"""Chooses how `import` and `export` reach a vault: with a member's token, or with the login."""

from dataclasses import dataclass

from center.client import CenterClient
from center.errors import Unauthenticated
from center.vault.operation import Operation, Result
from gateway.cli.center.connection import TOKEN, Connection, choose_url, given_variables
from gateway.cli.invocation import advise
from gateway.cli.login_tokens import LoginFile
from gateway.errors import BadSettings

_TIMEOUT = 60


@dataclass(frozen=True)
class LoginClient:
    url: str
    logins: LoginFile

    def run(self, operation: Operation[Result]) -> Result:
        """Run `import` or `export`. The token is renewed as needed, since a run may outlast it."""
        bearer = self.logins.bearer(self.url, _TIMEOUT)
        try:
            return self._send(operation, bearer)
        except Unauthenticated:
            return self._send(operation, self.logins.bearer(self.url, _TIMEOUT, refused=bearer))

    def _send(self, operation: Operation[Result], bearer: str) -> Result:
        with CenterClient(self.url, bearer) as client:
            return client.run(operation, route="/mcp/transfer")


def open_for_transfer(center: Connection) -> CenterClient | LoginClient:
    """Use the login, unless the person has given a token or named another server."""
    given, logins = given_variables(), LoginFile()
    login = None if TOKEN in given else logins.read()
    if login and choose_url(center.url_flag, given) in (None, login.url):
        if center.ca_file or center.insecure:
            raise BadSettings("A login takes no --ca-file or --insecure. Set SSL_CERT_FILE.")
        advise(f"Using your login at {login.url}. It does not reach private notes or files.")
        return LoginClient(login.url, logins)
    if not center.url:
        raise BadSettings(
            "Which Center? Run `memories login URL`, give --center-url, or set MEMORIES_CENTER_URL."
        )
    if not center.bearer_name:
        raise BadSettings(
            f"Set {TOKEN} to a bearer for {center.url}, or run `memories login {center.url}`."
        )
    return center.open()
