"""The installed commands, run as a user runs them, in a home of their own."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

EMAIL = "owner@example.com"
PASSWORD = "a long enough owner password"
SEEDING = {"ADMIN_EMAIL": EMAIL, "ADMIN_PASSWORD": PASSWORD}
_PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, process, explain):
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, explain()
        time.sleep(0.02)


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    output: Path
    email: str = EMAIL
    password: str = PASSWORD

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def printed(self):
        return (self.output / "stdout").read_text()

    @property
    def log(self):
        return (self.output / "stderr").read_text()

    def await_printed(self, text):
        wait_until(lambda: text in self.printed, self.process, lambda: self.printed + self.log)

    def stop(self):
        self.process.terminate()
        return self.process.wait(_PATIENCE)


class Program:
    def __init__(self, home, commands=Path(sys.executable).parent):
        self.home, self.commands = home, commands
        self.data, self.cwd = home / "data", home / "cwd"
        self.cwd.mkdir(parents=True)
        self.port = free_port()
        self._email, self._password = EMAIL, PASSWORD

    def settings(self, *, vault=True):
        """What an operator sets for `memories serve`."""
        common = {
            "PUBLIC_URL": f"http://127.0.0.1:{self.port}",
            "PORT": str(self.port),
            "AUTH_SECRET": "an-auth-secret-of-at-least-32-characters",
            "DATABASE_PATH": str(self.data / "oauth.sqlite"),
        }
        vaults = {
            "MEMORIES_CENTER_DATA": str(self.data),
            "MEMORIES_CENTER_VAULT_PASSWORD": "the password of the vaults",
        }
        return common | vaults if vault else common

    def run(self, command, *arguments, typed="", **variables):
        return subprocess.run(
            [self.commands / command, *map(str, arguments)],
            input=typed,
            capture_output=True,
            text=True,
            timeout=_PATIENCE,
            start_new_session=True,  # With no terminal, a password prompt reads what is typed here.
            **self._surroundings(variables),
        )

    def seed(self):
        seeded = self.run("seed-admin", DATABASE_PATH=str(self.data / "oauth.sqlite"), **SEEDING)
        assert seeded.returncode == 0, seeded.stderr
        return seeded

    def serve(self, **variables):
        return self._serving(["serve"], variables)

    def quickstart(self, *arguments, **variables):
        place = ["--data", self.data, "--port", str(self.port)]
        return self._serving(["quickstart", *place, *arguments], variables)

    def stored_bytes(self):
        return {path: path.read_bytes() for path in self.data.rglob("*") if path.is_file()}

    def _surroundings(self, variables):
        clean = {"PATH": os.defpath, "HOME": str(self.home), "LANG": "C.UTF-8"}
        clean["MEMORIES_EMBEDDING_MODEL"] = "none"  # Or each quickstart would download one.
        return {"cwd": self.cwd, "env": clean | variables}

    @contextmanager
    def _serving(self, arguments, variables):
        output = Path(mkdtemp(prefix="output-", dir=self.home))
        with (output / "stdout").open("w") as stdout, (output / "stderr").open("w") as stderr:
            process = subprocess.Popen(
                [self.commands / "memories", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                **self._surroundings(variables),
            )
        server = Server(process, self.port, output)
        try:
            wait_until(lambda: '"listening"' in server.log, process, lambda: server.log)
            if shown := re.search(r"E-mail: (\S+)\s+Password: (\S+)", server.printed):
                self._email, self._password = shown.groups()
            server.email, server.password = self._email, self._password
            yield server
        finally:
            process.kill()
            process.wait()
