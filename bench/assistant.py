"""A server of ours on loopback, and a bare MCP client for it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory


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
def memories(vaults, model="none", **variables):
    """Yields the process and its port. Each vault's name is also its bearer."""
    with TemporaryDirectory() as folder:
        port, commands = free_port(), Path(sys.executable).parent
        environment = os.environ | {
            "PUBLIC_URL": f"http://127.0.0.1:{port}",
            "PORT": str(port),
            "AUTH_SECRET": "a secret for the benchmark and nothing else",
            "DATABASE_PATH": f"{folder}/oauth.sqlite",
            "MEMORIES_CENTER_DATA": folder,
            "MEMORIES_CENTER_VAULT_PASSWORD": "a password for the benchmark",
            "MEMORIES_CENTER_GRANTS": ",".join(f"{name}:allow_all:{name}" for name in vaults),
            "MEMORIES_EMBEDDING_MODEL": model,
            "MCP_RATE_LIMIT": "0",
            **variables,
        }
        owner = {"ADMIN_EMAIL": "owner@example.com", "ADMIN_PASSWORD": "the benchmark's own owner"}
        quietly = {"cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run([commands / "seed-admin"], env=environment | owner, check=True, **quietly)
        with Path(folder, "log").open("w") as log:
            serve = [commands / "memories", "serve"]
            process = subprocess.Popen(serve, env=environment, stderr=log, **quietly)
        try:
            wait_for(port, process)
            yield process, port
        finally:
            process.terminate()
            process.wait()


class Assistant:
    def __init__(self, port, token):
        self._http = HTTPConnection("127.0.0.1", port)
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
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = self.post("/mcp", message)["result"]
        assert not result.get("isError"), result
        return result["structuredContent"]
