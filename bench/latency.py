"""Median time to save and to recall, with the model, for us and for mcp-memory-service. Each
LoCoMo conversation goes into new servers over MCP on loopback, which take turns of 25 calls.
"""

import argparse
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from bench import peers
from bench.assistant import Assistant, memories
from bench.recall.locomo import WORKLOADS, conversations
from bench.report import at_most, print_table, progress, timed
from gateway.wiring.embedding import DEFAULT_MODEL

OURS, PEER = CONTENDERS = ["ours", "memory-service"]
TARGETS = {"recall": 1 / 3, "save": 0.7}
_BEARER, _TURN, _LIMIT = "bench", 25, 10
_WARM_UP = [f"Warming up, lap {number}." for number in range(5)]

_PEERS_MODEL = "Xenova/all-MiniLM-L6-v2"  # Its default, with half the layers of ours.


class Ours(Assistant):
    def save(self, text):
        memory = self.call("memory_save", content=text)["memory"]
        assert memory["content"].strip() == text.strip(), memory
        return memory["id"]

    def recall(self, query):
        found = self.call("memory_recall", query=query, limit=_LIMIT)["results"]
        return [memory["id"] for memory in found]


class MemoryService(Assistant):
    def save(self, text):
        said = self._text("memory_store", content=text)
        assert said.startswith("Memory stored successfully"), said
        return re.search(r"hash: (\w+)", said)[1]

    def recall(self, query):
        said = self._text("memory_search", query=query, limit=_LIMIT, mode="hybrid")
        assert said.startswith("Found"), said
        return re.findall(r"Hash: (\w+)", said)

    def _text(self, tool, **arguments):
        return self.result(tool, **arguments)["content"][0]["text"]


def start(servers, name, options):
    if name == OURS:
        return Ours(servers.enter_context(memories([_BEARER], DEFAULT_MODEL))[1], _BEARER)
    serving = peers.memory_service(options.peer_python, _PEERS_MODEL, _BEARER)
    return MemoryService(servers.enter_context(serving)[1], _BEARER)


def turns(items, clients):
    for start in range(0, len(items), _TURN):
        for name, client in clients.items():
            time.sleep(0.1)  # ONNX Runtime's threads spin for a while after the last call.
            yield name, client, items[start : start + _TURN]


def measure(clients, conversation, most, figures):
    lines_behind = defaultdict(set)  # Each text once, since the peer refuses a repeat.
    for text, lines in conversation.memories[:most]:
        lines_behind[text] |= lines
    present = set().union(*lines_behind.values())
    questions = [(text, lines) for text, lines in conversation.questions if lines <= present]
    saved = {name: {each.save(text): set() for text in _WARM_UP} for name, each in clients.items()}
    for name, client, texts in turns(list(lines_behind), clients):
        client.recall(_WARM_UP[0])
        with timed(whole := []):
            for text in texts:
                with timed(figures[name, "save"]):
                    key = client.save(text)
                saved[name][key] = lines_behind[text]
            # We embed after a save returns. A search waits for that, so the other's turn is spared.
            client.recall(texts[-1])
        figures[name, "searchable"].append(whole[0] / len(texts))
    for name, client, asked in turns(questions, clients):
        for question, evidence in asked:
            with timed(figures[name, "recall"]):
                found = client.recall(question)
            assert 0 < len(found) <= _LIMIT and saved[name].keys() >= set(found), (question, found)
            covered = set().union(*(saved[name][key] for key in found))
            figures[name, "share"].append(100 * len(evidence & covered) / len(evidence))


def rows(figures):
    for key, label, summary in [
        ("recall", "Recall, median ms", median),
        ("save", "Save, median ms", median),
        ("searchable", "A turn of saves and one search, ms a save", median),
        ("share", "Recall@10, %", mean),
    ]:
        both = [summary(each) if (each := figures[name, key]) else None for name in CONTENDERS]
        row = [label, *("" if figure is None else f"{figure:.2f}" for figure in both)]
        has_target = key in TARGETS and all(both)
        yield [*row, *at_most(both[0] / both[1], TARGETS[key])] if has_target else row


def main():
    parser = argparse.ArgumentParser(
        "python -m bench.latency",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("file", type=Path, help="a LoCoMo file")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="who")
    parser.add_argument("--workload", choices=WORKLOADS, default="turns", help="what is saved")
    parser.add_argument("--conversations", type=int, default=3, help="at most this many")
    parser.add_argument("--memories", type=int, help="at most this many of each")
    parser.add_argument(
        "--peer-python", default="/usr/bin/python3", help="one that can load SQLite extensions"
    )
    options = parser.parse_args()
    figures = defaultdict(list)
    chosen = list(conversations(options.file, options.workload))[: options.conversations]
    for number, conversation in enumerate(chosen, 1):
        progress(f"Conversation {number} of {len(chosen)}")
        with ExitStack() as servers:
            clients = {name: start(servers, name, options) for name in options.only}
            measure(clients, conversation, options.memories, figures)
    print_table(["Measure", *CONTENDERS, "Ours to it", "Target", "Verdict"], rows(figures))


if __name__ == "__main__":
    main()
