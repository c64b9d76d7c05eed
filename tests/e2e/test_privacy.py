"""Nothing leaves the machine unasked, and nothing is left on it outside the server's folder."""

import asyncio
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from tests.support import needs
from tests.support.program import Program
from tests.support.sdk import Assistant, call, recall

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
CALLS = "openat,?mkdir,mkdirat,connect,sendto,sendmsg,sendmmsg"


@pytest.fixture
def isolated(tmp_path):
    """Runs Python where there is only loopback. Returns what it wrote, and whom it addressed."""
    needs.model()
    from huggingface_hub.constants import HF_HUB_CACHE

    def run(*arguments):
        trace = tmp_path / "trace"
        unshare = [needs.program("unshare"), "--map-root-user", "--net"]
        with_loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', needs.program("ip")]
        strace = [needs.program("strace"), "-f", "--seccomp-bpf", "-e", CALLS, "-o", trace]
        done = subprocess.run(
            [*unshare, *with_loopback, *strace, sys.executable, *arguments],
            cwd=CHECKOUT,
            env={"PATH": os.defpath, "HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        calls = trace.read_text()
        opened = re.findall(r'openat\(\w+, "([^"]+)", O_(?:WRONLY|RDWR|RDONLY\|O_CREAT)', calls)
        made = re.findall(r'mkdir(?:at)?\((?:\w+, )?"([^"]+)"', calls)
        written = {Path(path) for path in opened + made if "__pycache__" not in path}
        ports = re.findall(r"sin6?_port=htons\((\d+)\)", calls)
        return written - {Path(os.devnull)}, set(map(int, ports))

    return run


async def save_and_recall_by_meaning(home):
    model = {"MEMORIES_EMBEDDING_MODEL": "", "HF_HUB_CACHE": os.environ["HF_HUB_CACHE"]}
    program = Program(home)
    program.port = 8080
    with program.quickstart(**model) as server:
        assert "keyword search only" not in server.printed
        async with Assistant(server).session() as client:
            await call(client, "memory_save", content="The spare key is with Noor.")
            assert len(await recall(client, "spare key")) == 1
        assert server.stop() == 0


def test_the_server_writes_only_in_its_folders_and_calls_nobody(isolated, tmp_path):
    home = tmp_path / "home"
    written, ports = isolated("-m", "tests.e2e.test_privacy", home)
    of_the_test = [home / "cwd", *home.glob("output-*")]
    own = [home / "data", home / ".config" / "memories", *of_the_test]
    assert home / "data" / "store" / "memories.db" in written
    assert [
        path
        for path in written
        if not any(path.is_relative_to(each) or each.is_relative_to(path) for each in own)
    ] == []
    assert ports == {8080}  # The assistant's calls. A name look-up would show as port 53.


@pytest.mark.parametrize(
    "code",
    [
        "import center.search.model",
        "from gateway.wiring.embedding import *; load_model(DEFAULT_MODEL).encode('Noor')",
    ],
)
def test_the_library_writes_nothing_and_calls_nobody(isolated, code):
    assert isolated("-c", code) == (set(), set())


def test_the_hub_is_asked_only_for_the_model_and_not_told_which_agent_runs_here(program):
    pytest.importorskip("center.search.model")
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append((self.path, self.headers["user-agent"]))
            self.send_error(404)

        def do_GET(self):
            self.do_HEAD()

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        with program.quickstart(
            MEMORIES_EMBEDDING_MODEL="", HF_ENDPOINT=endpoint, AI_AGENT="x"
        ) as server:
            server.await_printed("trying again")
            hub.shutdown()
    assert asked
    assert [each for each in asked if "/resolve/" not in each[0] or "agent/" in each[1]] == []


if __name__ == "__main__":
    asyncio.run(save_and_recall_by_meaning(Path(sys.argv[1])))
