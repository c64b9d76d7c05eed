"""What a command prints: tables on a terminal, and JSON when piped.

A field whose name ends in `_at` or `_until` is a Unix time. It stays a number in JSON.
"""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click
import msgspec

_GAP = 2
_TIME_SUFFIXES = ("_at", "_until")
_BIDIRECTIONAL_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def show(value: object, *, as_json: bool = False) -> None:
    """Print one struct, dataclass or mapping."""
    fields = msgspec.to_builtins(value, str_keys=True)
    if as_json or not sys.stdout.isatty():
        print_json(fields)
    else:
        print_table((), [(_label(name), _cell(name, each)) for name, each in fields.items()])


def show_rows(rows: Iterable[object], columns: Sequence[str]) -> None:
    """Print the named fields of each row. No other field is printed, in JSON either."""
    records = [msgspec.to_builtins(row, str_keys=True) for row in rows]
    if not sys.stdout.isatty():
        print_json([{name: record.get(name) for name in columns} for record in records])
    elif records:
        cells = [[_cell(name, record.get(name)) for name in columns] for record in records]
        print_table([_label(name) for name in columns], cells)
    else:
        click.echo("There are none.")


def printable(text: str) -> str:
    """The text, with whatever could command a terminal spelled out as an escape."""
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    if unicodedata.bidirectional(char) in _BIDIRECTIONAL_CONTROLS:
        return True
    return char != "\n" and unicodedata.category(char) in ("Cc", "Cs")


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _cell(name: str, value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | float() if name.endswith(_TIME_SUFFIXES):
            return f"{datetime.fromtimestamp(value, UTC).astimezone():%Y-%m-%d %H:%M}"
        case list() | tuple():
            return ", ".join(_cell(name, each) for each in value)
        case dict():
            return "\n".join(f"{key}: {_cell(key, each)}" for key, each in value.items())
    return str(value)


def print_json(value: object) -> None:
    # ASCII only, since a pipe often ends in a pager and so on a terminal after all.
    click.echo(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console, table = Console(), Table(box=None, pad_edge=False, show_header=bool(headings))
    cells = [[printable(cell) for cell in row] for row in rows]
    if not headings:
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
    elif widths := _widths(zip(headings, *cells, strict=True), console.width):
        for heading, width in zip(headings, widths, strict=True):
            table.add_column(heading, width=width)
    else:
        # Too narrow for these columns: a block for each row reads better than broken words.
        for row in rows:
            print_table((), list(zip(headings, row, strict=True)))
            console.print()
        return
    for row in cells:
        table.add_row(*map(Text, row))
    console.print(table)


def _widths(columns: Iterable[Sequence[str]], room: int) -> list[int] | None:
    """Each column holds its longest word, which Rich does not ensure when it narrows a table."""
    from rich.cells import cell_len

    texts = ["\n".join(column) for column in columns]
    widths = [max(map(cell_len, text.split())) for text in texts]
    wanted = [max(map(cell_len, text.splitlines())) for text in texts]
    spare = room - sum(widths) - _GAP * (len(texts) - 1)
    if spare < 0:
        return None
    by_need = sorted(range(len(texts)), key=lambda index: wanted[index] - widths[index])
    for served, index in enumerate(by_need):
        share = min(wanted[index] - widths[index], spare // (len(texts) - served))
        widths[index], spare = widths[index] + share, spare - share
    return widths
