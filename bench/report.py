"""The table that a benchmark prints, and the gauges behind it."""

import re
import sys
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def timed(milliseconds):
    started = time.perf_counter()
    yield
    milliseconds.append((time.perf_counter() - started) * 1000)


def status(process, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def megabytes(process, field="VmRSS"):
    return status(process, field) * 1024 / 1e6


def progress(text):
    print(text, file=sys.stderr, flush=True)


def at_least(figure, target, unit="×"):
    return f"{figure:.3g}{unit}", f"≥ {target:.3g}{unit}", "met" if figure >= target else "MISSED"


def at_most(figure, target, unit="×"):
    shown = f"{figure:.3g}" if figure < 100 else f"{figure:,.0f}"
    return f"{shown}{unit}", f"≤ {target:.3g}{unit}", "met" if figure <= target else "MISSED"


def print_table(headings, rows):
    """As Markdown. A short row is filled with empty cells."""
    lines = [[*map(str, row), *[""] * (len(headings) - len(row))] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
