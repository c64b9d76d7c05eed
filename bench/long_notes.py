"""What long notes cost others. `memory` reads 13 notes of 15 MiB, eight calls at once, with
keywords only. `embedding` times how soon a new fact is found by meaning while the model is busy.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import notes
from bench.assistant import Assistant, memories
from bench.report import at_most, megabytes, print_table, progress
from gateway.wiring.embedding import DEFAULT_MODEL

_AT_ONCE, _PATIENCE = 8, 60
_FACTS = {
    "which dog is ours": "Rex, a golden retriever, lives with us",
    "food allergies": "Peanuts give her a dangerous rash",
    "when is the bill sent": "Our quarterly invoice goes out on Monday",
    "musical instrument": "He has played the cello since childhood",
    "what car does she drive": "Maria bought a used Toyota",
}


def long_text(size, first=0):
    """Generated notes, one after another. Past a megabyte they repeat."""
    lines, length = [], 0
    while length < min(size, 2**20):
        lines.append(notes.note(first + len(lines)) + ".\n")
        length += len(lines[-1])
    return ("".join(lines) * (size // length + 1))[:size]


def put(assistant, body, **fields):
    return assistant.post("/v1/rpc", {"op": "put", "content": {"body": body, **fields}})["asset"]


def memory(options):
    text = long_text(int(options.mib * 2**20))
    with memories(["main"]) as (process, port):
        owner, needles = Assistant(port, "main"), {}
        for number in range(options.notes):
            needle = f"\nThe spare key is under flowerpot {number}.\n"
            at = len(text) * (number + 1) // (options.notes + 1)
            needles[put(owner, text[:at] + needle + text[at:], title=f"Log {number}")] = needle

        def has_needles(found, field, key="id"):
            assert len(found) == min(options.notes, 20), found
            assert all(needles[each[key]].strip() in each[field] for each in found), found

        def recall(assistant):
            found = assistant.call("memory_recall", query="spare key flowerpot", limit=20)
            has_needles(found["results"], "content")

        def smart_search(assistant):
            found = assistant.call("memory_smart_search", query="spare key flowerpot", limit=20)
            has_needles(found["results"], "snippet")

        def find(assistant):
            found = assistant.post("/v1/rpc", {"op": "find", "query": "flowerpot", "limit": 20})
            has_needles(found["assets"], "body")

        def listing(assistant):
            assert len(assistant.call("memory_list", limit=20)["memories"]) > 1

        def context(assistant):
            assert len(assistant.call("memory_context")["recent"]) > 1

        def links(assistant):
            assert assistant.post("/v1/rpc", {"op": "find_links", "names": ["Log 0"]})["found"]

        def similar(assistant):
            assert assistant.call("memory_save", content="The spare key is lost")["memory"]

        calls = [recall, smart_search, find, listing, context, links, similar]
        progress("Building the index")
        recall(owner)
        idle = megabytes(process)
        for call in calls[: 1 if options.recall_only else None]:
            progress(f"{call.__name__}: process {process.pid}")
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # It resets the peak.
            started = time.perf_counter()
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(call, [Assistant(port, "main") for _ in range(_AT_ONCE)]))
            seconds, after = time.perf_counter() - started, megabytes(process)
            detail = f"{seconds:.1f} s; {idle:.0f} MB idle, {after:.0f} MB after"
            peak = megabytes(process, "VmHWM") - idle
            progress(f"{peak:.0f} MB more; {detail}")
            yield f"Eight of {call.__name__}, over idle", detail, *at_most(peak, 100, " MB")


def slowest_fact(assistant):
    """From the save's reply until a question that shares no word with it finds it."""
    seconds = []
    for question, fact in _FACTS.items():
        asset, started = put(assistant, fact, tags=["new"]), time.perf_counter()
        while True:
            # Without the tag, generated words that begin like the question's would fill the page.
            found = assistant.call("memory_recall", query=question, tags=["new"])["results"]
            if asset in [each["id"] for each in found]:
                break
            assert time.perf_counter() - started < _PATIENCE, f"Never found: {fact}"
            time.sleep(0.05)
        seconds.append(time.perf_counter() - started)
    return f"the slowest of {len(seconds)}", *at_most(max(seconds), 1, " s")


def embedding(options):
    with memories(["busy", "neighbour", "importer"], DEFAULT_MODEL) as (_, port):
        busy, neighbour, importer = (Assistant(port, v) for v in ("busy", "neighbour", "importer"))
        neighbour.call("memory_recall", query="warming up")
        for number in range(options.documents):
            put(busy, long_text(300_000, number), category="document")
        yield f"A neighbour's fact, beside {options.documents} documents", *slowest_fact(neighbour)
        busy.call("memory_recall", query="warming up")
        yield "A fact in the documents' own vault", *slowest_fact(busy)
        notes.fill(importer, range(options.imported))
        importer.call("memory_recall", query="warming up")
        yield f"A fact after an import of {options.imported:,}", *slowest_fact(importer)


def main():
    parts = {"memory": memory, "embedding": embedding}
    parser = argparse.ArgumentParser(
        "python -m bench.long_notes",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="which parts")
    parser.add_argument("--notes", type=int, default=13, help="huge notes, at least two")
    parser.add_argument("--mib", type=float, default=15, help="of each")
    parser.add_argument("--recall-only", action="store_true", help="skip the other ways to read")
    parser.add_argument("--documents", type=int, default=32, help="of about 100 pages each")
    parser.add_argument("--imported", type=int, default=5000, help="short notes")
    options = parser.parse_args()
    rows = [row for part in options.only for row in parts[part](options)]
    print_table(["Measure", "Detail", "Figure", "Target", "Verdict"], rows)


if __name__ == "__main__":
    main()
