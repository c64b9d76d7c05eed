"""What a coding agent's hooks add to a chat, with Python's start. `python -m bench.agent_hooks`"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.assistant import Assistant, free_port, memories
from bench.report import at_most, print_table, timed
from gateway.wiring.embedding import DEFAULT_MODEL

MEMORIES, RUNS, VAULT, TARGET = 500, 15, "bench", 300


def milliseconds(moment, port, checkout):
    variables = {
        "PATH": os.defpath,
        "HOME": str(checkout.parent),
        "MEMORIES_CENTER_URL": f"http://127.0.0.1:{port}",
        "MEMORIES_CENTER_TOKEN": VAULT,
    }
    command = [sys.executable, "-EP", "-m", "gateway.cli.hook", "claude", moment]
    times, replies = [], b""
    for run in range(RUNS):
        event = {"session_id": "s", "cwd": str(checkout), "prompt": f"queue {run * 7} retries"}
        with timed(times):
            replies += subprocess.run(
                command, input=json.dumps(event).encode(), env=variables, capture_output=True
            ).stdout
    return median(times), b"retries" in replies


def rows(checkout):
    for model in ("none", DEFAULT_MODEL):
        with memories([VAULT], model) as (_, port):
            assistant = Assistant(port, VAULT)
            for number in range(MEMORIES):
                text = f"Queue {number} retries a job {number % 9} times."
                assistant.call("memory_save", content=text, project=checkout.name)
            for moment in ("start", "prompt"):
                taken, gave_memories = milliseconds(moment, port, checkout)
                assert gave_memories
                yield moment, model, *at_most(taken, TARGET, " ms")
    taken, _ = milliseconds("prompt", free_port(), checkout)
    yield "prompt", "(server down)", *at_most(taken, TARGET, " ms")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        subprocess.run(["git", "init", "-q", checkout := Path(home, "ledgerly")], check=True)
        print_table(["Hook", "Model", "Median", "Target", ""], rows(checkout))
