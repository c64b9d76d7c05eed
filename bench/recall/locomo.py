"""Reads a LoCoMo file as two workloads: every line as said, or its observations in no order."""

import json
import random
import re
from dataclasses import dataclass

_UNANSWERABLE = 5


@dataclass(frozen=True)
class Conversation:
    memories: list[tuple[str, set[str]]]
    """Each text, with the ids of the dialogue lines behind it."""
    questions: list[tuple[str, set[str]]]


def conversations(path, workload):
    for sample in json.loads(path.read_text(encoding="utf-8-sig")):
        memories = list(WORKLOADS[workload](sample))
        present = {line for _, lines in memories for line in lines}
        asked = [each for each in sample["qa"] if each["category"] != _UNANSWERABLE]
        questions = [
            (each["question"], _line_ids(each.get("evidence")) & present) for each in asked
        ]
        yield Conversation(memories, [(text, lines) for text, lines in questions if lines])


def _line_ids(value):
    return set(re.findall(r"D\d+:\d+", json.dumps(value)))


def _turns(sample):
    for session in sample["conversation"].values():
        for turn in session if isinstance(session, list) else ():
            picture = turn.get("blip_caption")
            said = f"{turn['speaker']}: {turn['text']}"
            yield f"{said} [shares {picture}]" if picture else said, _line_ids(turn["dia_id"])


def _facts(sample):
    facts = []
    for session in sample["observation"].values():
        for about_one_speaker in session.values():
            facts += [(text, _line_ids(source)) for text, source in about_one_speaker]
    random.Random(0).shuffle(facts)
    return facts


WORKLOADS = {"turns": _turns, "facts": _facts}
