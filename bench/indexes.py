"""What the search index costs. `start` times a large vault's first search, and a save during it.
`ids` weighs the index of hex ids and of inline base64. `rotating` searches many vaults in turn.
With --model, the notes' vectors are made up: they show time and memory, and nothing of recall.
"""

import argparse
import base64
import random
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from bench import notes
from bench.assistant import Assistant, memories
from bench.filling import filled
from bench.report import at_most, megabytes, print_table, timed
from bench.scale import recall

_FEW_NOTES = 50
_NOTE_BYTES = 2**19


def processor_seconds(process):
    """Unlike the clock, this is the same on a busy machine. Linux counts it in hundredths."""
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / 100


def start(data, options):
    size, chance = options.notes, random.Random(0)
    sizes, is_huge = {"main": size, "other": _FEW_NOTES}, size > 100_000
    folder = filled(data, "start", sizes, options.model)
    with memories(sizes, options.model, folder=folder) as (process, port):
        main, first, saves, later = Assistant(port, "main"), [], [], []
        recall(Assistant(port, "other"), _FEW_NOTES, chance, [])
        before = processor_seconds(process)
        with ThreadPoolExecutor() as pool:
            searching = pool.submit(recall, main, size, chance, first)
            saver, added = Assistant(port, "main"), []
            while not (saves and searching.done()):
                with timed(saves):
                    saved = saver.call(
                        "memory_save", content=notes.note(size + secrets.randbelow(10**9))
                    )
                added.append(saved["memory"]["id"])
                time.sleep(0.1)
            searching.result()
        loaded = processor_seconds(process)
        for asset in added:  # Their real vectors would outrank every made-up one.
            saver.call("memory_forget", id=asset)
        hits = [recall(main, size, chance, later) for _ in range(options.calls)]
        assert mean(hits) > 0.6, f"Only {mean(hits):.0%} of the searches found their note."
        each = (processor_seconds(process) - loaded) * 1000 / len(hits)
        resident, peak = megabytes(process), megabytes(process, "VmHWM")
    of = f"{size:,} notes" + ("" if options.model == "none" else " with made-up vectors")
    used = f"{loaded - before:.2f} s of processor"
    yield f"First search of {of}", used, *at_most(first[0] / 1000, 5 if is_huge else 1, " s")
    yield "The worst save meanwhile", f"of {len(saves)}", *at_most(max(saves), 250, " ms")
    yield "Recall, median", f"{each:.1f} ms of processor", *at_most(median(later), 50, " ms")
    yield "Peak RSS", f"{resident:.0f} MB at the end", *at_most(peak / 1000, 1.5, " GB")


def ids(_data, options):
    chance, count = random.Random(0), options.mib * 2**20 // _NOTE_BYTES
    makers = {
        "hex ids": lambda: " ".join(chance.randbytes(16).hex() for _ in range(_NOTE_BYTES // 33)),
        "base64": lambda: base64.b64encode(chance.randbytes(_NOTE_BYTES * 3 // 4)).decode(),
    }
    for name, make in makers.items():
        with TemporaryDirectory() as folder:
            texts = [make() for _ in range(count)]
            with memories(["main", "other"], folder=folder) as (process, port):
                assistant = Assistant(port, "main")
                puts = [{"op": "put", "content": {"body": text}} for text in texts]
                assets = [assistant.post("/v1/rpc", put)["asset"] for put in puts]
                assistant.post("/v1/rpc", {"op": "put", "content": {"body": "tea"}})
                word = max(texts[-1][:2000].replace("+", " ").replace("/", " ").split(), key=len)
                search = {"op": "search", "query": word, "limit": 1, "snippets": False}
                Assistant(port, "other").post("/v1/rpc", search)  # It loads NumPy.
                before = megabytes(process)
                assert assistant.post("/v1/rpc", search)["results"][0]["id"] == assets[-1]
                held = megabytes(process) - before
                for asset in assets:
                    assert assistant.post("/v1/rpc", {"op": "purge", "asset": asset})["erased"]
                assert not assistant.post("/v1/rpc", search)["results"]
                left = megabytes(process) - before
        detail = f"{held:.0f} MB more RSS; {left:.0f} MB after purging"
        yield f"{options.mib} MiB of {name}", detail, *at_most(held * 1e6 / options.mib / 2**20, 8)


def rotating(data, options):
    sizes = {f"vault{number}": options.each for number in range(options.vaults)}
    folder, chance = filled(data, "rotating", sizes), random.Random(0)
    for budget in options.budgets:
        variables = {"MEMORIES_INDEX_BYTES": str(budget * 2**20)}
        with memories(sizes, folder=folder, **variables) as (process, port):
            for _ in range(2):
                times, before = [], processor_seconds(process)
                for vault in sizes:
                    recall(Assistant(port, vault), options.each, chance, times)
            each = (processor_seconds(process) - before) * 1000 / len(sizes)
            detail = f"{each:.0f} ms of processor, {megabytes(process):.0f} MB"
        label = f"{len(sizes)} vaults of {options.each:,} in turn, within {budget} MiB"
        yield label, detail, *at_most(median(times), 100, " ms")


def main():
    parts = {"start": start, "ids": ids, "rotating": rotating}
    parser = argparse.ArgumentParser(
        "python -m bench.indexes",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="which parts")
    parser.add_argument("--data", type=Path, help="keep the filled stores here, and reuse them")
    parser.add_argument("--notes", type=int, default=100_000, help="in the large vault")
    parser.add_argument("--model", default="none", help="for the large vault's queries")
    parser.add_argument("--calls", type=int, default=100, help="recalls after the first")
    parser.add_argument("--mib", type=int, default=8, help="of ids, and of base64")
    parser.add_argument("--vaults", type=int, default=66, help="to rotate through")
    parser.add_argument("--each", type=int, default=10_000, help="notes in each of those")
    parser.add_argument("--budgets", type=int, nargs="+", default=[512, 16], help="in MiB")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        data = (options.data or Path(scratch)).resolve()
        data.mkdir(parents=True, exist_ok=True)
        rows = [row for part in options.only for row in parts[part](data, options)]
    print_table(["Measure", "Detail", "Figure", "Target", "Verdict"], rows)


if __name__ == "__main__":
    main()
