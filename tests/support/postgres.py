"""A throwaway PostgreSQL: one for each test process, started when a test first needs it."""

import asyncio
import os
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.program import free_port


class Cluster:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self._programs = (needs.postgresql() / "initdb").resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        password = secrets.token_hex(16)
        self.url = f"postgresql://memories:{password}@127.0.0.1:{self._port}"
        Path(folder, "password").write_text(password)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(Path(folder, "password"), self._user)
        # A SCRAM login would cost more than most tests.
        access = ("--username=memories", "--auth=md5", "--pwfile=password")
        self._run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self, **settings):
        settings = {"fsync": "off", "unix_socket_directories": ""} | settings
        options = f"-h 127.0.0.1 -p {self._port}"
        options += "".join(f" -c {name}={value}" for name, value in settings.items())
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self, mode="immediate"):
        """`immediate` is a crash, which the next start recovers from."""
        self._run("pg_ctl", "stop", f"--mode={mode}")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        options = {"user": self._user, "cwd": self._folder, "capture_output": True, "text": True}
        done = subprocess.run(command, **options)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_cluster():
    pytest.importorskip("asyncpg", reason="the postgres extra is not installed")
    # Not under pytest's own folder, which another user cannot enter. Each database is hundreds of
    # files, which are far quicker to make and remove in memory.
    memory = Path("/dev/shm")
    parent = memory if memory.is_dir() and shutil.disk_usage(memory).free > 2**31 else None
    with tempfile.TemporaryDirectory(prefix="memories-postgres-", dir=parent) as folder:
        cluster = Cluster(folder)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(scope="session")
def postgres():
    """A test that stops it starts it again."""
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def postgres_cluster(postgres):
    """Its URL, without a database."""
    return postgres.url


@pytest.fixture
async def postgres_url(postgres_cluster):
    """An empty database of this test's own."""
    return await new_database(postgres_cluster)


async def new_database(cluster_url):
    name = f"test_{secrets.token_hex(8)}"
    await in_postgres(f"{cluster_url}/postgres", f"CREATE DATABASE {name}")
    return f"{cluster_url}/{name}"


async def in_postgres(url, statement, *parameters):
    import asyncpg

    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(statement, *parameters)
    finally:
        await connection.close()


def blocking(coroutine):
    """Run it to its end, whether or not this thread has a loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()
