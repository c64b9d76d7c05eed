"""What a test needs from the machine. Each returns its path, or skips the test and says why."""

import os
import shutil
from pathlib import Path

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def chromium():
    return program("chromium")


def firefox():
    return shutil.which("firefox-esr") or program("firefox")


def node():
    program("npm")
    return program("node")


def postgresql():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).parent if initdb else pytest.skip("PostgreSQL is not installed")


def pgbouncer():
    return shutil.which("pgbouncer", path="/usr/sbin") or program("pgbouncer")


def data(relative):
    folder = os.environ.get("MEMORIES_TEST_DATA") or pytest.skip("MEMORIES_TEST_DATA is not set")
    path = Path(folder, relative).resolve()
    return path if path.exists() else pytest.skip(f"{path} does not exist")


ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"


def model(name=None):
    """That embedding model's name, or the default's. It is downloaded once, to the hub's cache."""
    from gateway.errors import BadSettings
    from gateway.wiring.embedding import DEFAULT_MODEL, load_model

    try:
        load_model(name or DEFAULT_MODEL)
    except BadSettings as error:
        pytest.skip(str(error))
    return name or DEFAULT_MODEL
