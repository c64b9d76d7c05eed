"""A throwaway PostgreSQL. Load it with `pytest_plugins = ["tests.support.postgres"]`."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import needs


@pytest.fixture(scope="session")
def postgres_cluster():
    pytest.importorskip("asyncpg", reason="the postgres extra is not installed")
    programs = (needs.postgresql() / "initdb").resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="memories-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        password = secrets.token_hex(16)
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        access = ("--username=memories", "--auth=scram-sha-256", "--pwfile=password")
        run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -c fsync=off -c unix_socket_directories="
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql://memories:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
async def postgres_url(postgres_cluster):
    """An empty database of this test's own."""
    name = f"test_{secrets.token_hex(8)}"
    await in_postgres(f"{postgres_cluster}/postgres", f"CREATE DATABASE {name}")
    return f"{postgres_cluster}/{name}"


async def in_postgres(url, statement):
    import asyncpg

    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(statement)
    finally:
        await connection.close()
