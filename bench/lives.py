"""How truly a year of saves is remembered, through the MCP tools of a real server.

python -m bench.lives LIFE.json… docs/search.md describes the files and the figures.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bench.assistant import Assistant, memories
from bench.report import print_table
from gateway.wiring.embedding import DEFAULT_MODEL


def live(assistant, life, outcomes):
    """Saves the life in order, and returns each memory's id by its key."""
    ids = {}
    for memory in life["memories"]:
        given = {name: memory[name] for name in ("content", "type", "project") if name in memory}
        ids[memory["key"]] = assistant.call("memory_save", **given)["memory"]["id"]
    return ids


def ask(assistant, life, ids, outcomes):
    for question in life["questions"]:
        reply = assistant.call("memory_recall", query=question["text"], limit=5)
        if question["kind"] == "none":
            outcomes["none"].append(not reply["results"])
            continue
        is_right = {ids[key]: False for key in question.get("outdated", ())}
        is_right |= {ids[key]: True for key in question["answers"]}
        verdicts = [is_right[each["id"]] for each in reply["results"] if each["id"] in is_right]
        outcomes[question["kind"]].append(verdicts[:1] == [True])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="`none` is keywords only.")
    options = parser.parse_args()
    lives = {f"life{n}": json.loads(f.read_text("utf-8-sig")) for n, f in enumerate(options.files)}
    outcomes = defaultdict(list)
    with memories(lives, options.model) as (_, port):
        for vault, life in lives.items():
            assistant = Assistant(port, vault)
            ask(assistant, life, live(assistant, life, outcomes), outcomes)
    rows = [[name, len(each), f"{100 * mean(each):.0f}"] for name, each in outcomes.items()]
    print_table(["Figure", "Of", "%"], rows)


if __name__ == "__main__":
    main()
