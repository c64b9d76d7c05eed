"""How long `memories import` takes for a folder of notes. `python -m bench.importing [COUNT...]`"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.program import Program

WORDS = [f"{a}{b}{c}" for a in "bcdfghklm" for b in ("an", "el", "ir", "ou") for c in "nprst"]


def write_notes(folder: Path, count: int) -> None:
    chance = random.Random(0)
    for number in range(count):
        path = folder / f"{number // 1000}" / f"Note {number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        tags, text = ", ".join(chance.sample(WORDS, 2)), " ".join(chance.choices(WORDS, k=80))
        link = f"[[Note {chance.randrange(count)}]]"
        path.write_text(f"---\ntags: [{tags}]\ncreated: 2024-03-01\n---\n{text} {link}\n")


def measure(count: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        program, notes = Program(Path(home)), Path(home, "notes")
        write_notes(notes, count)
        steps = [
            ("import", notes, "added"),
            ("import", notes, "unchanged"),
            ("export", Path(home, "all.jsonl"), "exported"),
        ]
        with program.quickstart(MEMORIES_EMBEDDING_MODEL="none"):
            for command, path, result in steps:
                start = time.perf_counter()
                line = [program.commands / "memories", command, path]
                report = subprocess.check_output(line, cwd=program.cwd, env={"HOME": home})
                assert json.loads(report)[result] == count, report
                print(f"{count:>8,} {result:<10} {time.perf_counter() - start:6.1f} s", flush=True)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        measure(count)
