"""The web app's pages over a large vault, on Linux. `python -m bench.web [COUNT]`"""

import html
import os
import random
import re
import sys
from pathlib import Path
from statistics import median

import httpx2

from bench.assistant import EMAIL, PASSWORD, Assistant, memories
from bench.notes import keywords, note
from bench.report import print_table, progress, timed
from tests.support.browser import form_on

ROUNDS, BATCH, START = 40, 500, 1_700_000_000


def fill(assistant, count):
    """One note a minute. Only the oldest is tagged `rare`."""
    for start in range(0, count, BATCH):
        records = [
            {
                "key": str(number),
                "body": note(number),
                "tags": [f"tag{number % 50}" if number else "rare"],
                "project": f"project{number % 10}",
                "updated_at": START + 60 * number,
            }
            for number in range(start, min(count, start + BATCH))
        ]
        assistant.post("/v1/rpc", {"op": "import", "records": records})


def cpu_milliseconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def measure(browser, process, name, paths):
    times, before = [], cpu_milliseconds(process)
    for path in paths:
        with timed(times):
            page = browser.get(path)
        assert page.status_code == 200 and 'class="name"' in page.text, path
    cpu = (cpu_milliseconds(process) - before) / len(paths)
    return name, f"{median(times):,.0f}", f"{max(times):,.0f}", f"{cpu:,.0f}"


def pages(browser, count):
    chance = random.Random(0)
    queries = [keywords(chance.randrange(count)) for _ in range(ROUNDS)]
    first = browser.get("/app/").text
    return {
        # First, or the lists would share the server with the building of the index.
        "First search, which waits for the index": [f"/app/?q={queries[0][0]}"],
        "List, first page": ["/app/"] * ROUNDS,
        "List, second page": [html.unescape(re.search(r'"(\S+)" rel="next"', first)[1])] * ROUNDS,
        "List, last page": [f"/app/?start={count - 20}"] * ROUNDS,
        "Filter by a common tag": [f"/app/?tag=tag{number}" for number in range(ROUNDS)],
        "Filter by a tag that one memory has": ["/app/?tag=rare"] * ROUNDS,
        "Search, up to four words": [f"/app/?q={'+'.join(words)}" for words in queries],
        "Search, a word half typed": [f"/app/?q={max(words, key=len)[:4]}" for words in queries],
    }


def main(count):
    with memories(["default"]) as (process, port):
        progress(f"Importing {count:,} memories")
        fill(Assistant(port, "default"), count)
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as browser:
            form = form_on(browser.get("/sign-in"))
            browser.post(form.action, data=form.fields | {"email": EMAIL, "password": PASSWORD})
            rows = [measure(browser, process, *each) for each in pages(browser, count).items()]
    print_table(("Page", "Median ms", "Slowest ms", "Server CPU ms"), rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
