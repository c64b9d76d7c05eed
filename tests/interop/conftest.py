import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.program import Program
from tests.support.remote import reach

HERE = Path(__file__).parent
# The conformance suite needs a newer Node than Debian has, so npm installs that too.
NODE = HERE / "node_modules/.bin/node"


@pytest.fixture(scope="session", autouse=True)
def _installed():
    if not NODE.exists():
        pytest.skip("Node's packages are not installed: run `npm ci` in tests/interop")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Program(tmp_path_factory.mktemp("home")).quickstart() as server:
        yield server


@pytest.fixture
async def remote(server):
    async with reach(server) as site:
        yield site


class Script:
    """A running Node program. What it logs is among the lines that it prints."""

    def __init__(self, process):
        self.process = process

    def tell(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    async def line_starting(self, start):
        async for line in self.process.stdout:
            print(text := line.decode().strip())  # Shown if the test fails.
            if text.startswith(start):
                return text
        pytest.fail(f"It ended before it printed {start!r}")

    async def finish(self):
        printed, _ = await self.process.communicate()
        print(printed.decode())


@pytest.fixture
def node(tmp_path):
    @asynccontextmanager
    async def run(script, *arguments, **variables):
        process = await asyncio.create_subprocess_exec(
            NODE,
            HERE / script,
            *map(str, arguments),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            cwd=tmp_path,
            env={"PATH": os.defpath, "HOME": str(tmp_path), **variables},
            limit=2**20,
        )
        try:
            async with asyncio.timeout(120):
                yield Script(process)
        finally:
            if process.returncode is None:
                process.kill()
            await process.communicate()

    return run
