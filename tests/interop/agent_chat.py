"""Has a real coding agent chat with a stand-in model, and prints what the model was sent.

`python -m tests.interop.agent_chat AGENT HOME`, in a network namespace that has only loopback.
"""

import json
import os
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from tests.support.agents import server_of
from tests.support.program import Program

HERE = Path(__file__).parent
PACKAGES = HERE / "agents/node_modules"
KEY = "a-made-up-key"
DECISION = "Amounts are stored as integer cents, never as floats."
ELSEWHERE = "The orchard app stores amounts in bushels."
MATCH = "The staging server is called heron."
PROMPT = "Which staging server is called heron?"

_MESSAGE = {"id": "m", "type": "message", "role": "assistant", "model": "stand-in", "content": []}
_USAGE = {"input_tokens": 1, "output_tokens": 1}
_ANTHROPIC = [
    {"type": "message_start", "message": _MESSAGE | {"usage": _USAGE}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _USAGE},
    {"type": "message_stop"},
]
_OPENAI = [
    {"type": "response.created", "response": {"id": "r"}},
    {
        "type": "response.output_item.done",
        "item": _MESSAGE | {"content": [{"type": "output_text", "text": "Hello."}]},
    },
    {"type": "response.completed", "response": {"id": "r"}},
]
_ANSWER = {"content": {"role": "model", "parts": [{"text": "Hello."}]}, "finishReason": "STOP"}
_STREAMS = {
    "/v1/messages": _ANTHROPIC,
    "/v1/responses": _OPENAI,
    ":streamGenerateContent": [{"candidates": [_ANSWER]}],
}


class Model(BaseHTTPRequestHandler):
    """It says hello, and never calls a tool."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        path = self.path.partition("?")[0]
        events = next((each for end, each in _STREAMS.items() if path.endswith(end)), None)
        if not events:
            return self.send_error(404)
        self.server.received.append(body)
        self.take_a_long_time()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def take_a_long_time(self):
        """Move the turn's start back, instead of waiting."""
        for file in self.server.chats.glob("*"):
            has_context, started, given = json.loads(file.read_text())
            file.write_text(json.dumps([has_context, started and 1, given]))


def invocation(agent, url):
    """The command, and only the variables that point it at the model."""
    if agent == "claude":
        launcher = PACKAGES / "@anthropic-ai/claude-code/cli-wrapper.cjs"
        return [launcher, "-p", PROMPT], {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    if agent == "codex":
        provider = f'model_providers.ours={{name="ours",base_url="{url}/v1",env_key="KEY"}}'
        options = ["-c", provider, "-c", "model_provider=ours"]
        return [PACKAGES / ".bin/codex", "exec", *options, PROMPT], {"KEY": KEY}
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}
    options = ["--skip-trust", "--model", "gemini-2.5-pro"]
    return [PACKAGES / ".bin/gemini", *options, "-p", PROMPT], variables


def main(agent, home):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    program = Program(Path(home))
    subprocess.run(["git", "init", "-q", program.cwd], check=True)
    remote = ["remote", "add", "origin", "git@example.com:me/ledgerly.git"]
    subprocess.run(["git", "-C", program.cwd, *remote], check=True)
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    model.chats = program.home / ".cache/memories/chats"
    Thread(target=model.serve_forever, daemon=True).start()
    command, variables = invocation(agent, f"http://127.0.0.1:{model.server_port}")
    if agent == "gemini":  # What its first start asks for.
        (program.home / ".gemini").mkdir()
        chosen = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        (program.home / ".gemini/settings.json").write_text(json.dumps(chosen))

    def memories(*arguments):
        done = program.run("memories", *arguments)
        assert done.returncode == 0, done.stderr

    def run(*command):
        done = subprocess.run(
            [HERE / "node_modules/.bin/node", *command],
            cwd=program.cwd,
            env={"PATH": os.defpath, "HOME": home, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def chat():
        model.received = []
        assert "Hello." in run(*command)
        return "\n".join(model.received)

    with program.quickstart() as server:
        save = server_of(program).call
        # Too long for the context to give whole, so a prompt that matches it gives it again.
        save("memory_save", {"content": MATCH + " We rent machines by the month." * 250})
        save("memory_save", {"content": DECISION, "type": "decision", "project": "ledgerly"})
        save("memory_save", {"content": ELSEWHERE, "type": "preference", "project": "orchard"})
        memories("connect", agent, "--ask-to-save")
        sent = {"url": server.url, "connected": chat(), "servers": run(command[0], "mcp", "list")}
    sent["server down"] = chat()
    print(json.dumps(sent))


if __name__ == "__main__":
    main(*sys.argv[1:])
