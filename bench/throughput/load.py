"""One run of wrk against one tool, with every reply checked."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx

from bench.assistant import pinned

HANDSHAKE, MODERN = "2025-11-25", "2026-07-28"
CONNECTIONS = 32
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


@dataclass(frozen=True)
class Run:
    per_second: float
    p99_ms: float
    cpu_microseconds: float
    """The server's, for each request. Other work on the machine sways it less than the rate."""


@dataclass(frozen=True)
class Load:
    process: subprocess.Popen
    port: int
    token: str
    tool: str
    calls: list[tuple[dict[str, str], str]]
    """Each call's arguments, and a text that its reply must hold."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/mcp"

    def check_that_it_verifies_tokens(self):
        signed, _, signature = self.token.rpartition(".")
        forged = {"authorization": f"Bearer {signed}.{signature[:-1][::-1]}{signature[-1]}"}
        headers = self._headers(HANDSHAKE) | forged
        body = self._body(HANDSHAKE, 1, self.calls[0][0])
        response = httpx.post(self.url, headers=headers, content=body, trust_env=False)
        assert response.status_code == 401, response.text

    def warm_up(self, era, calls, core):
        """By count, for a minute at most: Node needs some 5,000 calls to reach its speed."""
        # The first call loads code, which on a busy machine can outlast a whole run.
        body, headers = self._body(era, 1, self.calls[0][0]), self._headers(era)
        httpx.post(self.url, headers=headers, content=body, timeout=60, trust_env=False)
        for _ in range(30):
            if calls > 0:
                calls -= 2 * self.run(era, 2, core).per_second

    def run(self, era, seconds, core):
        wrk = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s"]
        wrk += [f"-H{name}: {value}" for name, value in self._headers(era).items()]
        wrk += ["-s", Path(__file__).with_name("check.lua"), self.url]
        with NamedTemporaryFile("w") as calls:
            for number, (arguments, text) in enumerate(self.calls, 1):
                print(self._body(era, number, arguments), text, sep="\t", file=calls)
            calls.flush()
            before = self._cpu_seconds()
            printed = subprocess.check_output(pinned([*wrk, "--", calls.name], core), text=True)
            spent = self._cpu_seconds() - before
        time.sleep(0.2)  # The calls that wrk left behind must not run into the next server's turn.
        *figures, example = printed.partition("checked\t")[2].split("\t", 4)
        right, wrong, microseconds, p99 = map(float, figures)
        if wrong:
            raise SystemExit(f"{self.tool}, {era}: {wrong:.0f} wrong or lost replies. {example}")
        if not right:
            raise SystemExit(f"{self.tool}, {era}: no reply within {seconds} s.")
        return Run(right / microseconds * 1e6, p99 / 1000, spent / right * 1e6)

    def _headers(self, era):
        routing = {"mcp-method": "tools/call", "mcp-name": self.tool} if era == MODERN else {}
        return routing | {
            "authorization": f"Bearer {self.token}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": era,
        }

    def _body(self, era, number, arguments):
        params = {"name": self.tool, "arguments": arguments}
        params |= {"_meta": _ENVELOPE} if era == MODERN else {}
        message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        return json.dumps(message)

    def _cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = map(int, fields[11:13])
        return (user + system) / os.sysconf("SC_CLK_TCK")
