"""`make run` installs where the README says, as far as uv can tell without being there."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support import needs

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def install(tmp_path):
    """Runs the Makefile's install, with a uv that only plans it and may not compile."""
    for name in ("Makefile", "README.md", "pyproject.toml", "uv.lock"):
        shutil.copy(CHECKOUT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    uv = tmp_path / "uv"
    planning = '--dry-run --no-build --no-install-project --python-platform "$PLATFORM"'
    arguments = '$(echo "$@" | sed s/--dry-run//)'  # uv refuses a flag that is repeated.
    uv.write_text(f'#!/bin/sh\nexec "{needs.program("uv")}" {arguments} {planning}\n')
    uv.chmod(0o700)

    def run(*arguments, platform="linux", **variables):
        ours = {name: text for name, text in os.environ.items() if not name.startswith("MAKE")}
        return subprocess.run(
            [needs.program("make"), f"UV={uv}", ".venv/.runtime", *arguments],
            cwd=tmp_path,
            env=ours | {"PLATFORM": platform} | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


@pytest.mark.parametrize(
    ("platform", "macos", "has_model"),
    [
        ("aarch64-manylinux_2_28", "", True),
        ("x86_64-unknown-linux-musl", "", False),
        ("aarch64-apple-darwin", "14.0", True),
        ("aarch64-apple-darwin", "13.0", False),
        ("x86_64-apple-darwin", "13.0", False),
    ],
)
def test_it_installs_from_wheels_and_with_the_model_where_that_runs(
    install, platform, macos, has_model
):
    done = install(f"PYTHON={sys.executable}", platform=platform, MACOSX_DEPLOYMENT_TARGET=macos)
    assert done.returncode == 0, done.stderr
    assert "+ litestar" in done.stderr
    assert ("+ onnxruntime" in done.stderr) == has_model


def test_a_chosen_python_reaches_uv_even_after_an_install(install, tmp_path):
    venv.create(tmp_path / ".venv", symlinks=True)
    (tmp_path / ".venv" / ".runtime").touch()
    refused = install(f"PYTHON={tmp_path}/no-such-python")
    assert refused.returncode != 0 and "no-such-python" in refused.stderr


def test_python_3_15_needs_nothing_compiled(tmp_path):
    """PyStemmer's build, for one, needs a compiler and downloads its source from elsewhere."""
    uv, locked = needs.program("uv"), tmp_path / "requirements.txt"
    export = [uv, "export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes"]
    locked.write_bytes(subprocess.check_output(export, cwd=CHECKOUT))
    plan = [uv, "pip", "install", "--dry-run", "--no-deps", "--no-build", "--python-version=3.15"]
    place = ["--python", sys.executable, "--target", tmp_path / "packages"]
    done = subprocess.run([*plan, *place, "-r", locked], capture_output=True, text=True)
    assert done.returncode == 0 and "+ litestar" in done.stderr, done.stderr
