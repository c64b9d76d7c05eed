"""A daemon on its real socket, in a thread and with a clock that stands still, and its commands."""

import asyncio
import json
import shlex
from contextlib import ExitStack, asynccontextmanager
from functools import partial

import uvicorn
from anyio.from_thread import start_blocking_portal
from click.testing import CliRunner
from uvicorn.server import ServerState

from center.access.tickets import Signer
from gateway.cli.endpoint.building import open_daemon
from gateway.cli.endpoint.sockets import connected, listening
from gateway.cli.main import memories
from gateway.identity.passwords import Hasher
from tests.support.clock import Clock

PASSWORD = "the password of this device"
CORP, TEAM = Signer("corp", b"c" * 32), Signer("team", b"t" * 32)


def table(signer, url="https://center.example.com", **more):
    fields = {"id": signer.center_id, "url": url, "public_key": signer.public_key} | more
    return "[[centers]]\n" + "".join(f'{name} = "{value}"\n' for name, value in fields.items())


@asynccontextmanager
async def serving(app, listener):
    """Uvicorn's protocol without its server, which sleeps for 0.2 s to stop."""
    config, state = uvicorn.Config(app, lifespan="off", ws="none", log_config=None), ServerState()
    config.load()
    protocol = partial(config.http_protocol_class, config, state, {})
    async with await asyncio.get_running_loop().create_server(protocol, sock=listener):
        yield


class Machine:
    def __init__(self, home):
        self.home, self.clock, self._running = home, Clock(), ExitStack()

    def configure(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(text)

    def trust(self, *signers):
        self.configure("".join(map(table, signers)))

    def start(self, **variables):
        """Or restart."""
        self.stop()
        enter = self._running.enter_context
        listener, self.portal = enter(listening(self.home)), enter(start_blocking_portal())
        opening = open_daemon(self.home, variables, self.clock, Hasher(memory_kib=8, passes=1))
        self.daemon = enter(self.portal.wrap_async_context_manager(opening))
        enter(self.portal.wrap_async_context_manager(serving(self.daemon.app, listener)))

    def stop(self):
        self._running.close()

    def ticket(self, wanted, signer=CORP):
        return signer.sign(wanted, int(self.clock()))

    def run(self, line, typed=PASSWORD, **variables):
        arguments = [*shlex.split(line), "--home", str(self.home)]
        return CliRunner().invoke(memories, arguments, typed, variables, catch_exceptions=False)

    def ok(self, line, typed=PASSWORD, **variables):
        result = self.run(line, typed, **variables)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def refused(self, line, typed=PASSWORD, **variables):
        result = self.run(line, typed, **variables)
        assert (result.exit_code, result.stdout) == (1, ""), result.output
        return result.stderr

    def rpc(self, op, token=None, **fields):
        with connected(self.home, token) as daemon:
            return daemon.rpc({"op": op, **fields})

    def save(self, body, token=None, **fields):
        return self.rpc("put", token, content={"body": body, **fields})["asset"]

    def grant(self, scope, vault="default", minutes=60):
        self.ok(f"mcp grant {vault} grant.token --scope {scope} --minutes {minutes}")
        return (self.home.parent / "grant.token").read_text().strip()

    def stored(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}
