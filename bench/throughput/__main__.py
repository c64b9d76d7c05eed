"""Authenticated tool calls a second: wrk with 32 connections on one core, the server on another.
`get` is our memory_get against the peers' echo tool, and `forward` is a call passed to an upstream
that does nothing. The rounds are interleaved, and the table gives their medians.
"""

import argparse
import asyncio
import os
import random
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from statistics import median

from bench import notes, peers
from bench.assistant import Assistant, memories
from bench.report import at_least, print_table, progress
from bench.throughput import tokens
from bench.throughput.load import HANDSHAKE, MODERN, Load

TARGETS = {("get", "typescript"): 1.2, ("get", "fastmcp"): 3, ("forward", "typescript"): 1}
CONTENDERS, WORKS, ERAS = ["ours", "typescript", "fastmcp"], ["get", "forward"], [HANDSHAKE, MODERN]
_VAULT, _SECRET = "bench", "the secret of an upstream that ignores it"


def start(servers, options, server_core, load_core):
    """The load for each work and contender that was asked for."""
    numbers = random.Random(0).sample(range(options.memories), options.memories)
    texts = [notes.note(number) for number in numbers]
    queries = [({"query": text}, text) for text in texts]
    token, verifying = tokens.for_a_peer()
    upstream = f"http://127.0.0.1:{servers.enter_context(peers.upstream(load_core))[1]}"

    def ours(work):
        behind = {"AGENTMEMORY_URL": upstream, "AGENTMEMORY_SECRET": _SECRET}
        process, port = servers.enter_context(memories([_VAULT], core=server_core, **behind))
        if work == "forward":
            bearer = asyncio.run(tokens.sign_in(port, "agentmemory"))
            return Load(process, port, bearer, "memory_recall", queries)
        ids = notes.fill(Assistant(port, _VAULT), range(options.memories))
        gets = [({"id": ids[number]}, text) for number, text in zip(numbers, texts, strict=True)]
        return Load(process, port, asyncio.run(tokens.sign_in(port, _VAULT)), "memory_get", gets)

    def peer(work, name):
        forwards = work == "forward"
        behind = {"UPSTREAM": upstream if forwards else "", "UPSTREAM_SECRET": _SECRET}
        serving = getattr(peers, name)(verifying | behind, server_core)
        tool = "memory_recall" if forwards else "echo"
        return Load(*servers.enter_context(serving), token, tool, queries)

    return {
        (work, name): ours(work) if name == "ours" else peer(work, name)
        for work, name in product(options.work, options.only)
        if name == "ours" or (work, name) in TARGETS
    }


def measure(loads, options, core):
    runs, cases = defaultdict(list), list(product(options.era, loads))
    for (work, name), load in loads.items():
        progress(f"Warming up {name}, {work}: process {load.process.pid}")
        load.check_that_it_verifies_tokens()
        for era in options.era:
            load.warm_up(era, options.warm_up, core)
    for number in range(options.rounds):
        progress(f"Round {number + 1} of {options.rounds}")
        for era, (work, name) in reversed(cases) if number % 2 else cases:
            runs[work, era, name].append(loads[work, name].run(era, options.seconds, core))
    return runs


def rows(runs):
    rates = {case: [run.per_second for run in each] for case, each in runs.items()}
    for work, era, name in filter(runs.__contains__, product(WORKS, ERAS, CONTENDERS)):
        each, rate = runs[work, era, name], rates[work, era, name]
        row = [work, era, name, f"{median(rate):,.0f}", f"{min(rate):,.0f}–{max(rate):,.0f}"]
        row += [f"{median(run.p99_ms for run in each):.0f}"]
        row += [f"{median(run.cpu_microseconds for run in each):,.0f}"]
        if name != "ours" and (ours := rates.get((work, era, "ours"))):
            row += at_least(median(ours) / median(rate), TARGETS[work, name])
        yield row


def main():
    parser = argparse.ArgumentParser(
        "python -m bench.throughput",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="who")
    parser.add_argument("--work", nargs="+", choices=WORKS, default=WORKS, help="which calls")
    parser.add_argument("--era", nargs="+", choices=ERAS, default=ERAS, help="which protocol")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each case")
    parser.add_argument("--seconds", type=int, default=3, help="length of a run")
    parser.add_argument("--warm-up", type=int, default=6000, help="calls before a case counts")
    parser.add_argument("--memories", type=int, default=10_000, help="how many are read in turn")
    options = parser.parse_args()
    if len(cores := sorted(os.sched_getaffinity(0))) < 2:
        parser.error("this needs two cores")
    with ExitStack() as servers:
        runs = measure(start(servers, options, cores[-1], cores[0]), options, cores[0])
    figures = ["req/s", "Range", "p99 ms", "CPU µs/req", "Ours to it", "Target", "Verdict"]
    print_table(["Work", "Era", "Server", *figures], rows(runs))


if __name__ == "__main__":
    main()
