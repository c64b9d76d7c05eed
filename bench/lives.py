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


def live(assistant, life, outcomes, *, attentive):
    """Saves the life in order, and returns each memory's id by its key."""
    ids = {}
    for memory in life["memories"]:
        given = {name: memory[name] for name in ("content", "type", "project") if name in memory}
        reply = assistant.call("memory_save", **given)
        ids[memory["key"]] = saved = reply["memory"]["id"]
        similar = [each["id"] for each in reply.get("similar", ())]
        seen = [ids[key] for key in memory.get("replaces", ()) if ids[key] in similar]
        if "replaces" in memory:
            outcomes["noticed"].append(bool(seen))
        else:
            outcomes["noise"].append(bool(similar))
        if attentive and seen:
            assistant.call("memory_update", id=saved, supersedes=seen)
    return ids


def ask(assistant, life, ids, outcomes):
    for question in life["questions"]:
        reply = assistant.call("memory_recall", query=question["text"], limit=5)
        found, is_weak = [each["id"] for each in reply["results"]], reply.get("weak", False)
        if question["kind"] == "none":
            outcomes["none"].append(is_weak or not found)
            continue
        is_right = {ids[key]: False for key in question.get("outdated", ())}
        is_right |= {ids[key]: True for key in question["answers"]}
        is_answered = [is_right[each] for each in found if each in is_right][:1] == [True]
        outcomes[question["kind"]].append(is_answered)
        if is_answered:
            outcomes["doubted"].append(is_weak)
        if question["kind"] != "changed":
            outcomes["first"].append(any(is_right.get(each) for each in found[:1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="`none` is keywords only.")
    options = parser.parse_args()
    lives = [json.loads(file.read_text("utf-8-sig")) for file in options.files]
    outcomes = {"careless": defaultdict(list), "attentive": defaultdict(list)}
    vaults = {f"{way}{n}": (way, life) for way in outcomes for n, life in enumerate(lives)}
    with memories(vaults, options.model) as (_, port):
        for vault, (way, life) in vaults.items():
            assistant = Assistant(port, vault)
            ids = live(assistant, life, outcomes[way], attentive=way == "attentive")
            ask(assistant, life, ids, outcomes[way])
    rows = [
        [name, len(marks), *(f"{100 * mean(each[name]):.0f}" for each in outcomes.values())]
        for name, marks in outcomes["careless"].items()
    ]
    print_table(["Figure", "Of", "Careless, %", "Attentive, %"], rows)


if __name__ == "__main__":
    main()
