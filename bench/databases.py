"""Reads and saves a second on SQLite, and on PostgreSQL with one replica and with two. Clients
call tools over loopback, all on one vault or each on its own, and every save is read back.
The rounds are interleaved, and the table gives their medians.
"""

import argparse
import itertools
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from bench import notes
from bench.assistant import Assistant, memories
from bench.report import print_table, progress, timed
from tests.support.postgres import Cluster, blocking, new_database

READS, ONE_VAULT, MANY_VAULTS = WORKS = ["Reads", "Saves into one vault", "Saves into many vaults"]


@contextmanager
def postgresql(commit_ms):
    """Yields the URL of a server that, like SQLite here, flushes each commit to TMPDIR's disk."""
    with TemporaryDirectory(prefix="memories-postgres-") as folder:
        cluster = Cluster(folder)
        cluster.start(fsync="on", commit_delay=commit_ms * 1000, commit_siblings=0)
        try:
            yield cluster.url
        finally:
            cluster.stop()


def start(servers, vaults, commit_ms):
    """The ports of each deployment."""
    url = blocking(new_database(servers.enter_context(postgresql(commit_ms))))
    shared = {"DATABASE_URL": url, "PUBLIC_URL": "http://127.0.0.1"}
    first = servers.enter_context(memories(vaults, **shared))[1]
    # The owner must not be seeded again, which happens unless DATABASE_PATH exists.
    second = servers.enter_context(memories(vaults, DATABASE_PATH=os.devnull, **shared))[1]
    return {
        "SQLite": [servers.enter_context(memories(vaults))[1]],
        "PostgreSQL, one replica": [first],
        "PostgreSQL, two replicas": [first, second],
    }


def save(client, text):
    memory = client.call("memory_save", content=text)["memory"]
    assert memory["content"] == text, memory
    return memory["id"], text


def read(client, key, text):
    assert client.call("memory_get", id=key)["memory"]["content"] == text


def run(work, ports, vaults, numbers, calls):
    """Return the calls a second, and the 99th percentile in milliseconds."""
    used = [vaults[0]] * len(vaults) if work == ONE_VAULT else vaults
    seats = list(zip(itertools.cycle(ports), used))
    texts = [[notes.note(next(numbers)) for _ in range(calls + 1)] for _ in seats]
    milliseconds = []

    def call_all(seat, own_texts, first):
        client, saved = Assistant(*seat), [first]
        for text in own_texts[1:]:
            with timed(milliseconds):
                read(client, *first) if work == READS else saved.append(save(client, text))
        return saved

    def read_back(vault, saved):
        client = Assistant(ports[-1], vault)
        for each in saved:
            read(client, *each)

    with ThreadPoolExecutor(len(seats)) as threads:
        firsts = list(threads.map(lambda seat, own: save(Assistant(*seat), own[0]), seats, texts))
        started = time.perf_counter()
        saves = list(threads.map(call_all, seats, texts, firsts))
        seconds = time.perf_counter() - started
        list(threads.map(read_back, used, saves))
    return len(milliseconds) / seconds, quantiles(milliseconds, n=100, method="inclusive")[-1]


def main():
    parser = argparse.ArgumentParser(
        "python -m bench.databases",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--clients", type=int, default=16, help="at once, and so many vaults")
    parser.add_argument("--calls", type=int, default=25, help="of each client in a run")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each case")
    parser.add_argument(
        "--commit-ms", type=int, default=0, help="added to PostgreSQL's flushes, as by a slow disk"
    )
    options = parser.parse_args()
    if min(options.clients - 1, options.calls, options.rounds) < 1:
        parser.error("this needs at least two clients, one call and one round")
    if not 0 <= options.commit_ms <= 100:
        parser.error("--commit-ms is from 0 to 100")
    vaults = [f"vault-{number}" for number in range(options.clients)]
    runs, numbers = defaultdict(list), itertools.count()
    with ExitStack() as servers:
        deployments = start(servers, vaults, options.commit_ms)
        for number in range(options.rounds):
            progress(f"Round {number + 1} of {options.rounds}")
            for work, (name, ports) in itertools.product(WORKS, deployments.items()):
                runs[work, name].append(run(work, ports, vaults, numbers, options.calls))
    rows = []
    for case, each in runs.items():
        rates, slowest = zip(*each, strict=True)
        spread = f"{min(rates):,.0f}–{max(rates):,.0f}"
        rows.append([*case, f"{median(rates):,.0f}", spread, f"{median(slowest):.0f}"])
    print_table(["Work", "Database", "A second", "Range", "p99 ms"], rows)


if __name__ == "__main__":
    main()
