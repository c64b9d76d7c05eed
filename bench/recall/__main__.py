"""Recall@10 on a LoCoMo file, through the MCP tools of a real server.

python -m bench.recall locomo.json [--model NAME]
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from bench.assistant import Assistant, memories
from bench.recall.locomo import WORKLOADS, conversations
from gateway.wiring.embedding import DEFAULT_MODEL

TOOLS = ("memory_recall", "memory_smart_search")


def measure(assistant, conversation, shares, times):
    def timed(tool, **arguments):
        started = time.perf_counter()
        result = assistant.call(tool, **arguments)
        times[tool].append((time.perf_counter() - started) * 1000)
        return result

    lines_of = defaultdict(set)
    for text, lines in conversation.memories:
        lines_of[timed("memory_save", content=text)["memory"]["id"]] |= lines
    for tool in TOOLS:
        for question, evidence in conversation.questions:
            found = timed(tool, query=question, limit=10)["results"]
            covered = {line for result in found for line in lines_of[result["id"]]}
            shares[tool].append(len(evidence & covered) / len(evidence))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", action="append", help="Repeatable; `none` is keywords only.")
    options = parser.parse_args()
    print("| Model | Workload | Tool | Questions | Recall@10 | Median ms | Save ms |")
    print("|---" * 7 + "|")
    for model in options.model or ["none", DEFAULT_MODEL]:
        for workload in WORKLOADS:
            vaults = dict(enumerate(conversations(options.file, workload)))
            shares, times = defaultdict(list), defaultdict(list)
            with memories([f"vault{number}" for number in vaults], model) as (_, port):
                for number, conversation in vaults.items():
                    measure(Assistant(port, f"vault{number}"), conversation, shares, times)
            for tool in TOOLS:
                figures = (
                    100 * mean(shares[tool]),
                    median(times[tool]),
                    median(times["memory_save"]),
                )
                cells = model, workload, tool, len(shares[tool]), *(f"{n:.1f}" for n in figures)
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
