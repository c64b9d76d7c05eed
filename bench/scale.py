"""What size costs, with keywords only. `growth` compares a server of 10,000 notes with one of
100,000, call for call, and times the larger one's first search. `vaults` uses 1,000 vaults in turn.
"""

import argparse
import os
import random
import shutil
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from bench import notes
from bench.assistant import Assistant, memories
from bench.report import at_most, megabytes, print_table, progress, status, timed

_FEW_NOTES = 50
_WARM_UP = 20


@contextmanager
def restarted(data, name, sizes):
    """A new server on a copy of the filled folder, so that every run starts from the same one."""
    filled = data / f"{name}-{sum(sizes.values())}"
    if not filled.exists():
        progress(f"Filling {filled}")
        with TemporaryDirectory(dir=data) as unfinished:
            (folder := Path(unfinished, "data")).mkdir()
            with memories(sizes, folder=folder) as (_, port):
                for vault, size in sizes.items():
                    notes.fill(Assistant(port, vault), range(size))
            folder.rename(filled)
    with TemporaryDirectory(dir=data) as copy:
        shutil.copytree(filled, copy, dirs_exist_ok=True)
        os.sync()  # Or the first saves would wait for the copy to reach the disk.
        with memories(sizes, folder=copy) as server:
            yield server


def save(assistant, number, times):
    text = notes.note(number)
    with timed(times):
        saved = assistant.call("memory_save", content=text)
    assert saved["memory"]["content"] == text and not saved.get("duplicate"), saved


def recall(assistant, size, chance, times):
    """Asks for the words of some note, and says whether that very note came back."""
    while not (words := notes.keywords(number := chance.randrange(size))):
        pass
    with timed(times):
        found = assistant.call("memory_recall", query=f"what was the {' '.join(words)}")["results"]
    texts = [memory["content"] for memory in found]
    assert all(map(notes.is_note, texts)), found
    assert any(set(words) & set(text.split()) for text in texts), (words, found)
    return notes.note(number) in texts


def first_search(port, size):
    """Its time, and the times of the searches that a warm, small vault makes meanwhile."""
    other, chance, first, meanwhile = Assistant(port, "other"), random.Random(0), [], []
    for _ in range(_WARM_UP):
        recall(other, _FEW_NOTES, chance, [])
    with ThreadPoolExecutor() as pool:
        searching = pool.submit(recall, Assistant(port, "main"), size, random.Random(0), first)
        while not (meanwhile and searching.done()):
            recall(other, _FEW_NOTES, chance, meanwhile)
            time.sleep(0.05)
        searching.result()
    return first[0], meanwhile


def growth(data, options):
    small, large = options.sizes
    with (
        restarted(data, "notes", {"main": small, "other": _FEW_NOTES}) as (_, small_port),
        restarted(data, "notes", {"main": large, "other": _FEW_NOTES}) as (process, large_port),
    ):
        progress(f"Measuring growth: process {process.pid}")
        first, meanwhile = first_search(large_port, large)
        clients = {small: Assistant(small_port, "main"), large: Assistant(large_port, "main")}
        times, hits, chance = defaultdict(list), [], random.Random(1)
        for number in range(_WARM_UP + options.calls):
            for size, client in clients.items():
                save(client, large + number, times["Save", size])
                hits.append(recall(client, size, chance, times["Recall", size]))
        assert mean(hits) > 0.8, f"Only {mean(hits):.0%} of the searches found their note."
        resident, peak = megabytes(process), megabytes(process, "VmHWM")
    for call, target in ("Save", 1.5), ("Recall", 2):
        few, many = (median(times[call, size][_WARM_UP:]) for size in (small, large))
        label = f"{call}, {small:,} to {large:,} notes"
        yield label, f"{few:.2f} to {many:.2f} ms", *at_most(many / few, target)
    yield f"Recall at {large:,}", "", *at_most(many, 5, " ms")
    yield f"Peak RSS at {large:,}", f"{resident:.0f} MB at the end", *at_most(peak, 400, " MB")
    yield "First search after a restart", "", *at_most(first / 1000, 5, " s")
    usual = f"median {median(meanwhile):.1f} ms of {len(meanwhile)}"
    yield "Another vault's worst search meanwhile", usual, *at_most(max(meanwhile), 250, " ms")


def vaults(data, options):
    sizes = {f"vault{number}": _FEW_NOTES for number in range(options.vaults)}
    chance, resident, threads = random.Random(0), [], []
    with restarted(data, "vaults", sizes) as (process, port):
        for lap in range(options.laps):
            progress(f"Lap {lap + 1} of {options.laps}: process {process.pid}")
            saves, recalls = [], []
            for vault in sizes:
                assistant = Assistant(port, vault)
                recall(assistant, _FEW_NOTES, chance, recalls)
                save(assistant, _FEW_NOTES + lap, saves)
            resident.append(megabytes(process))
            threads.append(status(process, "Threads"))
            calls = f"recall {median(recalls):.1f} ms, save {median(saves):.1f} ms"
            label = f"{len(sizes):,} vaults, lap {lap + 1}"
            yield label, f"{resident[-1]:.0f} MB, {threads[-1]} threads, {calls}"
    yield "RSS, last lap to first", "", *at_most(resident[-1] / resident[0], 1.1)
    yield "Most threads after a lap", "", *at_most(max(threads), 32, "")


def main():
    parts = {"growth": growth, "vaults": vaults}
    parser = argparse.ArgumentParser(
        "python -m bench.scale",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="which parts")
    parser.add_argument(
        "--data", type=Path, help="keep the filled stores here; delete them if the schema changes"
    )
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000], help="notes")
    parser.add_argument("--calls", type=int, default=300, help="saves and recalls at each size")
    parser.add_argument("--vaults", type=int, default=1000, help=f"each of {_FEW_NOTES} notes")
    parser.add_argument("--laps", type=int, default=3, help="visits to each vault")
    options = parser.parse_args()
    if options.sizes[0] >= options.sizes[1]:
        parser.error("--sizes takes the smaller one first")
    with TemporaryDirectory() as scratch:
        data = (options.data or Path(scratch)).resolve()
        data.mkdir(parents=True, exist_ok=True)
        rows = [row for part in options.only for row in parts[part](data, options)]
    print_table(["Measure", "Detail", "Figure", "Target", "Verdict"], rows)


if __name__ == "__main__":
    main()
