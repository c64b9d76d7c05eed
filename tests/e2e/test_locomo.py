"""A long, real conversation is remembered through a crash."""

import json
import re
from statistics import mean

import pytest

from tests.support import needs
from tests.support.sdk import Assistant, call, recall

UNANSWERABLE = 5


def turns_of(sample):
    """Each turn's text, by its id, in the order spoken."""
    turns = {}
    for name, sitting in sample["conversation"].items():
        for turn in sitting if re.fullmatch(r"session_\d+", name) else ():
            photo = f" [shares {caption}]" if (caption := turn.get("blip_caption")) else ""
            turns[turn["dia_id"]] = f"{turn['speaker']}: {turn['text']}{photo}"
    return turns


def questions_of(sample, turns):
    for item in sample["qa"]:
        evidence = turns.keys() & re.findall(r"D\d+:\d+", " ".join(item.get("evidence", [])))
        if evidence and item["category"] != UNANSWERABLE:
            yield item["question"], evidence


@pytest.mark.slow
async def test_questions_find_their_evidence_after_a_kill_and_a_restart(program):
    sample = json.loads(needs.data("locomo/locomo-dev.json").read_bytes())[0]
    turns, memory_of, shares = turns_of(sample), {}, []

    with program.quickstart(MCP_RATE_LIMIT="0") as server:
        assistant = Assistant(server)
        async with assistant.session() as client:
            for turn, text in turns.items():
                saved = await call(client, "memory_save", content=text)
                memory_of[turn] = saved.structured_content["memory"]["id"]
            server.process.kill()

    with program.quickstart(MCP_RATE_LIMIT="0"):
        async with assistant.session() as client:
            for question, evidence in questions_of(sample, turns):
                found = {hit["id"] for hit in await recall(client, question, limit=10)}
                shares.append(mean(memory_of[turn] in found for turn in evidence))
            ids, kept = list(memory_of.values()), {}
            for start in range(0, len(ids), 25):
                page = await call(client, "memory_smart_search", expandIds=ids[start : start + 25])
                kept |= {each["id"]: each["content"] for each in page.structured_content["results"]}

    print(f"recall@10 {mean(shares):.1%}: {len(shares)} questions, {len(turns)} turns")
    assert kept == {memory_of[turn]: text for turn, text in turns.items()}
    assert len(assistant.callbacks) == 1, "the connection did not survive the restart"
    assert mean(shares) >= 0.72  # docs/search.md publishes 73.0% for five conversations.
