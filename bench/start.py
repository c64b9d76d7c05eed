"""How soon `memories serve` is ready, and how much memory it takes. `python -m bench.start`"""

from contextlib import ExitStack
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from bench.assistant import Assistant, memories
from bench.report import megabytes, print_table, timed
from gateway.wiring.embedding import DEFAULT_MODEL

STARTS, VAULT = 7, "bench"


def start(model, folder, http):
    """Seconds until it is ready, then megabytes before and after a save and a search."""
    with ExitStack() as server:
        with timed(milliseconds := []):
            process, port = server.enter_context(memories([VAULT], model, folder=folder))
            http.get(f"http://127.0.0.1:{port}/readyz").raise_for_status()
        idle, assistant = megabytes(process), Assistant(port, VAULT)
        assistant.call("memory_save", content="The ferry leaves at nine.")
        assert assistant.call("memory_recall", query="ferry")["results"]
        return milliseconds[0] / 1000, idle, megabytes(process)


def rows():
    for model in ("none", DEFAULT_MODEL):
        with TemporaryDirectory() as folder, httpx.Client(trust_env=False) as http:
            start(model, folder, http)  # It creates the stores, and downloads the model.
            starts = [start(model, folder, http) for _ in range(STARTS)]
        seconds, idle, used = map(median, zip(*starts, strict=True))
        yield model, f"{seconds:.1f}", f"{idle:.0f}", f"{used:.0f}"


if __name__ == "__main__":
    print_table(["Model", "Ready, s", "Idle, MB", "After use, MB"], rows())
