"""Runs `memories center` as a user with an empty home and no other settings."""

import json
import os
import shlex
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from gateway.cli.main import memories
from tests.support.api import ADMIN


@dataclass
class Cli:
    url: str | None = None

    def run(self, line, token=None, typed=None, **variables):
        usual = {"URL": self.url, "ADMIN_TOKEN": ADMIN, "TOKEN": token}
        given = {f"MEMORIES_CENTER_{name}": value for name, value in (usual | variables).items()}
        arguments = ["center", *shlex.split(line)]
        return CliRunner().invoke(memories, arguments, typed, given, catch_exceptions=False)

    def ok(self, *arguments, **variables):
        result = self.run(*arguments, **variables)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def refused(self, *arguments, **variables):
        result = self.run(*arguments, **variables)
        assert (result.exit_code, result.stdout) == (1, ""), result.output
        return result.stderr

    def member(self, name, scope="read", vault="team"):
        return self.ok(f"member add --id {name} --scope {scope} --vault {vault}")["token"]


@pytest.fixture
def cli(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("MEMORIES_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return Cli()
