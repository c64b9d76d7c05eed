"""The package is whole: it runs with no checkout beside it."""

import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support import needs
from tests.support.program import Program
from tests.support.sdk import Assistant, call, recall

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def wheel(folder):
    run(needs.program("uv"), "build", "--wheel", "--out-dir", folder, CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a new repository, so that uncommitted changes are tested too."""
    git, repository = needs.program("git"), folder / "memories.git"
    run(git, "init", "--bare", repository, cwd=folder)
    snapshot = [git, f"--git-dir={repository}", f"--work-tree={CHECKOUT}"]
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*snapshot, "add", "--all", cwd=CHECKOUT)
    run(*snapshot, *author, "commit", "--no-gpg-sign", "--message=Snapshot", cwd=CHECKOUT)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
async def test_an_install_runs_quickstart_outside_the_checkout(tmp_path, source):
    uv, venv = needs.program("uv"), tmp_path / "venv"
    run(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run(uv, "pip", "install", "--python", venv, source(tmp_path), cwd=tmp_path)

    with Program(tmp_path / "home", venv / "bin").quickstart() as server:
        async with Assistant(server).session() as client:
            await call(client, "memory_save", content="The spare key is with Noor.")
            assert len(await recall(client, "spare key")) == 1
        async with httpx2.AsyncClient(trust_env=False) as http:
            assert (await http.get(f"{server.url}/static/style.css")).status_code == 200
