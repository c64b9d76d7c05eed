"""docs/python.md: its examples run, and it lists what `__all__` does."""

import os
import re
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest

import center.client
import gateway.app
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.wiring.oauth_state import open_oauth_state
from tests.support import needs
from tests.support.api import ADMIN, serve_api
from tests.support.clock import Clock

CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs/python.md").read_text(encoding="utf-8")
TYPED_EXAMPLE, JSON_EXAMPLE, HOST_EXAMPLE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def printed_by(code, **variables):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def variables(tmp_path):
    return {
        "PUBLIC_URL": "http://127.0.0.1:8000",
        "AUTH_SECRET": "s" * 32,
        "DATABASE_PATH": str(tmp_path / "oauth.sqlite"),
        "MEMORIES_CENTER_DATA": str(tmp_path / "center"),
        "MEMORIES_CENTER_VAULT_PASSWORD": "the password of the vaults",
        "MEMORIES_CENTER_ADMIN_TOKEN": ADMIN * 3,
    }


def test_the_client_examples_run_and_the_json_one_loads_no_server_code(tmp_path):
    loaded = "import sys; print({'sqlalchemy', 'litestar', 'httpx2'} & sys.modules.keys())"
    with serve_api(tmp_path) as api:
        center = {"MEMORIES_CENTER_URL": api.url, "MEMORIES_CENTER_TOKEN": ADMIN}
        assert printed_by(TYPED_EXAMPLE, **center) == ["Release day", "The grant has ended."]
        assert printed_by(JSON_EXAMPLE + loaded, **center) == ["1 found", "set()"]


async def test_the_mounting_example_serves_both_apps(tmp_path, variables):
    hasher = Hasher(memory_kib=8, passes=1)
    async with open_oauth_state(Settings.load(variables), Clock(), hasher) as oauth:
        await oauth.owner.create("owner@example.com", "a long enough password")
    (tmp_path / "host.py").write_text(HOST_EXAMPLE)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        server = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", "host:app", "--fd", str(descriptor)],
            cwd=tmp_path,
            env=os.environ | variables | {"PUBLIC_URL": url},
            pass_fds=[descriptor],
        )
    try:
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
            assert http.get("/hello").text == "Hello from the host."
            for path in ("/readyz", "/sign-in", "/static/style.css"):
                assert http.get(path).status_code == 200
            assert http.get("/.well-known/oauth-authorization-server").json()["issuer"] == url
            assert http.post("/mcp", json={}).status_code == 401
        with center.client.CenterClient(url, ADMIN * 3) as operator:
            assert not operator.status().locked
    finally:
        server.terminate()
        server.wait()


async def test_an_app_that_cannot_serve_says_why(variables):
    with pytest.raises(gateway.app.BadSettings, match="PUBLIC_URL"):
        await gateway.app.open_app({}).__aenter__()
    with pytest.raises(gateway.app.CannotStart, match="seed-admin"):
        await gateway.app.open_app(variables).__aenter__()


def test_the_page_names_everything_that_is_public():
    methods = [name for name in vars(center.client.CenterClient) if not name.startswith("_")]
    named = set(re.findall(r"`(?:gateway\.app\.)?(\w+)[`(]", PAGE))
    assert {*center.client.__all__, *gateway.app.__all__, *methods} - named == set()


def test_the_wheel_marks_every_package_as_typed(tmp_path):
    build = [needs.program("uv"), "build", "--wheel", "--out-dir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        files = set(wheel.namelist())
    packages = {name.split("/")[0] for name in files if name.endswith(".py")}
    assert "center" in packages and {f"{name}/py.typed" for name in packages} <= files
