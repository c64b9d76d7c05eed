"""The Dockerfile's install steps, run without Docker, and the result started as the image would."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2
import pytest

from tests.support import needs
from tests.support.program import SEEDING, Program, wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start as the image does")

ROOT = Path(__file__).parents[2]
PYTHON = Path("/usr/bin/python3")  # User 10001 may not be able to read the one that runs the tests.


def stages(prefix):
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "").replace("/opt/", f"{prefix}/opt/")
    found = []
    for line in text.splitlines():
        keyword, _, rest = line.partition(" ")
        if keyword == "FROM":
            found.append([])
        elif keyword.isupper():
            found[-1].append((keyword, rest))
    return found


def variables_of(stage):
    pairs = [pair for keyword, rest in stage if keyword == "ENV" for pair in shlex.split(rest)]
    return dict(pair.replace("$PATH", os.defpath).split("=", 1) for pair in pairs)


def build(stage, source):
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    context = [line[1:] for line in lines if line.startswith("!")]
    # Compiling every library would take longer than the rest of this test.
    here = {"UV_PYTHON": str(PYTHON), "UV_COMPILE_BYTECODE": "0", "UV_LINK_MODE": "copy"}
    environment = os.environ | variables_of(stage) | here
    source.mkdir()
    for keyword, rest in stage:
        if keyword == "COPY":
            for name in context if rest == ". ." else rest.split()[:-1]:
                assert name in context
                copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
                copy(ROOT / name, source / name)
        elif keyword == "RUN" and rest.startswith("uv "):
            done = subprocess.run(
                rest.split(), cwd=source, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
    shutil.rmtree(source)  # The last stage does not have it.


@pytest.fixture
def folder():
    """Not under pytest's own folder, which another user cannot enter."""
    with tempfile.TemporaryDirectory(prefix="memories-image-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.mark.slow
def test_what_the_dockerfile_installs_seeds_and_serves_as_user_10001(folder):
    needs.program("uv")
    is_recent = [PYTHON, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
    if sys.platform != "linux" or not PYTHON.exists() or subprocess.call(is_recent):
        pytest.skip(f"{PYTHON} is not Python 3.11 or newer on Linux")
    building, final = stages(folder)
    build(building, folder / "src")
    installed = Path(dict(final)["COPY"].split()[-1])
    packages = {path.name for path in installed.glob("lib/*/site-packages/*")}
    assert {"asyncpg", "onnxruntime"} <= packages and "pytest" not in packages

    program = Program(folder / "home", installed / "bin")
    program.data.mkdir()
    variables = variables_of(final) | program.settings()
    assert variables.pop("HOST") == "::"  # A test listens on loopback only.
    assert variables["HF_HOME"] == "/data/models"
    variables |= {
        "HF_HOME": str(program.data / "models"),
        "HOST": "127.0.0.1",
        "RAILWAY_VOLUME_MOUNT_PATH": str(program.data),
    }

    # As from a root shell, which does not pass the entry point.
    seeded = program.run("seed-admin", **variables, **SEEDING)
    assert seeded.returncode == 0, seeded.stderr
    assert {(program.data / name).stat().st_uid for name in ("oauth.sqlite", "models")} == {10001}

    command = [*json.loads(dict(final)["ENTRYPOINT"]), *json.loads(dict(final)["CMD"])]
    log = folder / "log"
    with log.open("w") as output:
        server = subprocess.Popen(command, env=variables, cwd=program.cwd, stderr=output)
    try:
        wait_until(lambda: '"listening"' in log.read_text(), server, log.read_text)
        health = json.loads((ROOT / "railway.json").read_text())["deploy"]["healthcheckPath"]
        url = httpx2.URL(scheme="http", host=variables["HOST"], port=program.port)
        with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
            assert http.get(health).json() == http.get("/readyz").json() == {"ok": True}
            assert "password" in http.get("/sign-in").text
            assert http.get("/static/style.css").status_code == 200
        assert "Uid:\t10001\t10001\t10001" in Path(f"/proc/{server.pid}/status").read_text()
        server.terminate()
        assert server.wait(60) == 0
    finally:
        server.kill()
        server.wait()
    assert {path.stat().st_uid for path in [program.data, *program.data.rglob("*")]} == {10001}
