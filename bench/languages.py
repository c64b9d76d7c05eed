"""Recall@5 on XQuAD within and across languages, through the MCP tools of a real server.

python -m bench.languages FOLDER, which holds xquad.en.json and xquad.zh.json
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from bench.assistant import Assistant, memories
from bench.recall.__main__ import TOOLS
from bench.report import megabytes, print_table, progress, timed
from gateway.wiring.embedding import DEFAULT_MODEL

LANGUAGES = ("zh", "en")
_SENTENCE_END = re.compile(
    r"[。！？]+[”’）]*|(?<=[\w)\]\"”%]{2})(?<!St|Dr|Mr)[.!?][\"”]?(?= +[A-Z])"
)


def paragraphs(folder, language):
    articles = json.loads((folder / f"xquad.{language}.json").read_text("utf-8-sig"))["data"]
    return [paragraph for article in articles for paragraph in article["paragraphs"]]


def sentences(paragraph):
    """Each with the ids of the questions whose answers start in it."""
    text = paragraph["context"]
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    starts = {each["id"]: each["answers"][0]["answer_start"] for each in paragraph["qas"]}
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        if sentence := text[start:end].strip():
            yield sentence, [question for question, at in starts.items() if start <= at < end]


def fill(assistant, chosen):
    """Returns the memory that answers each question, and that memory's language."""
    notes = [(language, *note) for language, each in chosen for note in sentences(each)]
    random.Random(0).shuffle(notes)
    answers = {}
    for language, text, questions in notes:
        saved = assistant.call("memory_save", content=text)["memory"]["id"]
        answers |= dict.fromkeys(questions, (saved, language))
    while True:  # A search waits for the latest vectors, for two seconds at most.
        started = time.perf_counter()
        assistant.call("memory_recall", query="anything")
        if time.perf_counter() - started < 1:
            return answers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL, help="`none` is keywords only.")
    parser.add_argument("--every", type=int, default=1, help="Ask only every Nth question.")
    parser.add_argument("--vault", nargs="+", default=[*LANGUAGES, "mixed"])
    options = parser.parse_args()
    texts = {language: paragraphs(options.folder, language) for language in LANGUAGES}
    found, times, searches = defaultdict(list), defaultdict(list), 0
    with memories(options.vault, options.model) as (process, port):
        for vault in options.vault:
            progress(f"The vault {vault}")
            numbers = range(len(texts["en"]))
            spoken = [LANGUAGES[n % 2] if vault == "mixed" else vault for n in numbers]
            assistant = Assistant(port, vault)
            answers = fill(assistant, [(spoken[n], texts[spoken[n]][n]) for n in numbers])
            for asked in LANGUAGES:
                questions = [each for paragraph in texts[asked] for each in paragraph["qas"]]
                for question in questions[:: options.every]:
                    answer, written = answers[question["id"]]
                    for tool in TOOLS:
                        with timed(times[tool]):
                            reply = assistant.call(tool, query=question["question"], limit=5)
                        is_found = answer in [result["id"] for result in reply["results"]]
                        found[vault, written, asked, tool].append(is_found)
                        searches += 1
        print(f"{megabytes(process):.0f} MB resident after {searches:,} searches")
    print("Median ms:", *(f"{tool} {median(times[tool]):.0f}" for tool in TOOLS))
    cases = dict.fromkeys(key[:3] for key in found)
    rows = [
        [*case, len(found[*case, TOOLS[0]]), *(f"{100 * mean(found[*case, t]):.1f}" for t in TOOLS)]
        for case in cases
    ]
    print_table(["Vault", "Answer in", "Asked in", "Questions", *TOOLS], rows)


if __name__ == "__main__":
    main()
