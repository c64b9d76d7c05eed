"""Servers on loopback, ours among them, and a bare MCP client."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

EMAIL, PASSWORD = "owner@example.com", "the benchmark's own owner"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(port, process, seconds=120):
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise SystemExit(f"{process.args} did not start listening.")


@contextmanager
def running(command, port, folder, variables, core=None):
    """Yields the process once it listens. What it prints goes to `log` in the folder."""
    log = Path(folder, "log")
    with log.open("w") as output:
        process = subprocess.Popen(
            pinned(command, core),
            env=os.environ | {"PORT": str(port)} | variables,
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        wait_for(port, process)
        yield process
    finally:
        if process.poll() is not None:
            print(log.read_text()[-2000:], file=sys.stderr)
        process.terminate()
        process.wait()


def pinned(command, core):
    return command if core is None else ["taskset", "--cpu-list", str(core), *command]


@contextmanager
def memories(vaults, model="none", *, folder=None, core=None, **variables):
    """Yields the process and its port. Each vault's name is also its bearer."""
    with nullcontext(folder) if folder else TemporaryDirectory() as folder:
        port, commands = free_port(), Path(sys.executable).parent
        settings = {
            "PUBLIC_URL": f"http://127.0.0.1:{port}",
            "AUTH_SECRET": "a secret for the benchmark and nothing else",
            "DATABASE_PATH": f"{folder}/oauth.sqlite",
            "MEMORIES_CENTER_DATA": str(folder),
            "MEMORIES_CENTER_VAULT_PASSWORD": "a password for the benchmark",
            "MEMORIES_CENTER_GRANTS": ",".join(f"{name}:allow_all:{name}" for name in vaults),
            "MEMORIES_EMBEDDING_MODEL": model,
            "MCP_RATE_LIMIT": "0",
            **variables,
        }
        if not Path(settings["DATABASE_PATH"]).exists():
            seeding = os.environ | settings | {"ADMIN_EMAIL": EMAIL, "ADMIN_PASSWORD": PASSWORD}
            quietly = {"cwd": folder, "stdout": subprocess.DEVNULL}
            subprocess.run([commands / "seed-admin"], env=seeding, check=True, **quietly)
        with running([commands / "memories", "serve"], port, folder, settings, core) as process:
            yield process, port


class Assistant:
    def __init__(self, port, token):
        self._http = HTTPConnection("127.0.0.1", port, timeout=300)
        self._headers = {
            "authorization": f"Bearer {token}",
            "content-type": "application/json",
            "mcp-protocol-version": "2025-11-25",
        }

    def post(self, path, body):
        self._http.request("POST", path, json.dumps(body).encode(), self._headers)
        response = self._http.getresponse()
        reply = json.load(response)
        assert response.status == 200, reply
        return reply

    def call(self, tool, **arguments):
        return self.result(tool, **arguments)["structuredContent"]

    def result(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = self.post("/mcp", message)["result"]
        assert not result.get("isError"), result
        return result
