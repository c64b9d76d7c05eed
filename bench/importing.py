"""How long `memories import` takes for a folder of notes. `python -m bench.importing [COUNT...]`"""

import json
import os
import random
import resource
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


def cpu_seconds(server: int) -> float:
    """Of the commands that have ended, and of the running server. It needs Linux."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[11:13]
    return ended.ru_utime + ended.ru_stime + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(count: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        program, notes = Program(Path(home)), Path(home, "notes")
        write_notes(notes, count)
        steps = [
            ("import", notes, "added"),
            ("import", notes, "unchanged"),
            ("export", Path(home, "all.jsonl"), "exported"),
        ]
        with program.quickstart(MEMORIES_EMBEDDING_MODEL="none") as server:
            for command, path, result in steps:
                start, used = time.perf_counter(), cpu_seconds(server.process.pid)
                line = [program.commands / "memories", command, path]
                report = subprocess.check_output(line, cwd=program.cwd, env={"HOME": home})
                assert json.loads(report)[result] == count, report
                wall, cpu = time.perf_counter() - start, cpu_seconds(server.process.pid) - used
                print(f"{count:>8,} {result:<10} {wall:6.1f} s, CPU {cpu:6.1f} s", flush=True)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        measure(count)
