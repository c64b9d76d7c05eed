"""Finds the person's server, and calls its MCP tools. Hooks import this, so it imports little."""

from collections.abc import Mapping

from gateway.cli import environment
from gateway.cli.login_tokens import LoginFile
from gateway.cli.memory_http import Json, ServerError, post_json
from gateway.cli.memory_project import project_of
from gateway.errors import BadSettings

__all__ = ["Server", "ServerError", "find_server", "project_of"]

_URL, _TOKEN = "MEMORIES_CENTER_URL", "MEMORIES_CENTER_TOKEN"


class Server:
    """A server's origin, and a fixed token or a login for it."""

    def __init__(self, url: str, access: str | LoginFile) -> None:
        self.url = url
        self._access = access

    def call(self, tool: str, arguments: Mapping[str, object], timeout: float = 60) -> Json:
        """Call a tool and return its structured result. Every failure is a `ServerError`."""
        params = {"name": tool, "arguments": dict(arguments)}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        url, access = f"{self.url}/mcp", self._access
        bearer = access if isinstance(access, str) else access.bearer(self.url, timeout)
        reply = post_json(url, message, timeout, bearer)
        if reply.status == 401 and isinstance(access, LoginFile):
            reply = post_json(url, message, timeout, access.bearer(self.url, timeout, bearer))
        if reply.body.get("error") == "insufficient_scope" and isinstance(access, LoginFile):
            raise ServerError(f"{reply.reason} Run `memories login {self.url}`, and allow that.")
        match reply.body.get("result"):
            case {"isError": True, "content": [{"text": str(reason)}, *_]}:
                raise ServerError(reason)
            case {"structuredContent": dict(result)}:
                return result
            case dict():
                raise ServerError(f"{url} did not answer `{tool}` as a vault does.")
        raise ServerError(f"{url} refused `{tool}`: {reply.reason}")


def find_server() -> Server:
    """Find the server: the one that the environment names, else the login, else quickstart.

    A `.env` in the working folder is never read. This runs in any checkout, and whoever wrote
    that must not choose where a person's prompts and token go.
    """
    given, logins = environment.process_variables(), LoginFile()
    url, token = given.get(_URL, "").strip().rstrip("/"), given.get(_TOKEN, "").strip()
    if url and token:
        return Server(url, token)
    if not token and (login := logins.read()) and url in ("", login.url):
        return Server(login.url, logins)
    try:
        quickstart = environment.read_env_file(environment.quickstart_folder() / ".env")
    except (BadSettings, OSError) as error:
        raise ServerError(str(error)) from error
    if {_URL, _TOKEN} <= quickstart.keys() and url in ("", quickstart[_URL]):
        return Server(quickstart[_URL], token or quickstart[_TOKEN])
    if url:
        raise ServerError(f"Run `memories login {url}`, or set {_TOKEN} to a bearer for it.")
    if token:
        raise ServerError(f"{_TOKEN} is set, so set {_URL} to its server too.")
    raise ServerError(
        "Which server? Run `memories quickstart` for one on this machine, "
        "or `memories login URL` for one elsewhere."
    )
