"""`memories status`, as a person and a script use it."""

import json
import sqlite3
from contextlib import closing

import click
import pytest
from click.testing import CliRunner, _NamedTextIOWrapper
from platformdirs import user_data_path

from gateway.cli import environment
from gateway.cli.endpoint.sockets import endpoint_folder
from gateway.cli.main import memories
from tests.support.api import ADMIN, STATIC, serve_api
from tests.support.center_cli import cli  # noqa: F401

pytestmark = pytest.mark.usefixtures("cli")


def status(url, *flags, token=ADMIN):
    variables = {"MEMORIES_CENTER_URL": url, "MEMORIES_CENTER_ADMIN_TOKEN": token}
    return CliRunner().invoke(memories, ["status", *flags], env=variables, catch_exceptions=False)


def answer(result):
    return result.exit_code, json.loads(result.stdout)["state"]


def test_the_exit_code_tells_running_from_locked_and_from_down(cli, tmp_path):  # noqa: F811
    with serve_api(tmp_path / "data") as api:
        assert answer(status(api.url)) == (0, "running")
        assert answer(status(None, "--center-url", api.url)) == (0, "running")
        cli.ok("lock", URL=api.url)
        locked = status(api.url)
        assert answer(locked) == (4, "locked") and "center unlock" in locked.stderr
    down = status(api.url)
    assert answer(down) == (3, "down") and api.url in down.stderr


def test_a_terminal_gets_a_table_unless_it_asks_for_json(tmp_path, monkeypatch):
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda _: True, raising=False)
    with serve_api(tmp_path / "data") as api:
        shown = " ".join(click.unstyle(status(api.url).stdout).split())
        assert answer(status(api.url, "--json")) == (0, "running")
    for words in ("State running", "Memories 0", "keywords only", "Free disk"):
        assert words in shown


def test_it_says_what_it_lacks(tmp_path):
    with serve_api(tmp_path / "data") as api:
        for result, cause in (
            (status(None), "--center-url"),
            (status(api.url, token=None), "Set MEMORIES_CENTER_ADMIN_TOKEN"),
            (status(api.url, token="wrong"), "unknown"),
            (status(api.url, token=STATIC), "operator"),
        ):
            assert (result.exit_code, result.stdout) == (1, "") and cause in result.stderr


def test_where_an_endpoint_is_set_up_it_is_meant_unless_the_server_is_asked_for(tmp_path):
    with serve_api(tmp_path / "data") as api:
        assert "No daemon" in status(api.url, "--home", str(tmp_path / "new")).stderr
        endpoint_folder(user_data_path("memories")).mkdir(parents=True)
        stopped = status(api.url)
        assert stopped.exit_code == 1 and "No daemon" in stopped.stderr
        assert answer(status(api.url, "--server")) == (0, "running")


def test_a_quickstart_that_is_down_is_told_how_to_start(tmp_path):
    with serve_api(tmp_path / "data") as api:
        folder = tmp_path / "my vault"
    folder.mkdir()
    environment.remember_quickstart_folder(folder)
    assert "quickstart" not in status(api.url).stderr
    (folder / ".env").write_text(f"MEMORIES_CENTER_URL={api.url}\n")
    down = status(api.url)
    assert answer(down) == (3, "down")
    assert f"memories quickstart --data '{folder}'" in down.stderr


def test_it_says_how_to_finish_a_long_operation(tmp_path, monkeypatch):
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda _: True, raising=False)
    with serve_api(tmp_path / "data") as api:
        assert "Carry on" not in status(api.url).output
        with closing(sqlite3.connect(tmp_path / "data/store/memories.db")) as store, store:
            store.execute(
                "INSERT INTO unfinished (vault, id, sealed) SELECT id, 1, x'00' FROM vaults"
            )
        assert "Carry on" in status(api.url).stderr
        assert status(api.url, "--json").stderr == ""
