import json
import re
import sys
from dataclasses import asdict, dataclass
from datetime import datetime

import msgspec
import pytest

from gateway.cli.output import show, show_rows

NOON = int(datetime(2030, 6, 15, 12).astimezone().timestamp())


@dataclass
class Record:
    id: str = "0123456789abcdef" * 2
    name: str = "Café"
    created_at: int | None = NOON
    hidden: str = "not a column"


@pytest.fixture
def on_terminal(monkeypatch, capsys):
    def printed(function, *arguments, width=120):
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        function(*arguments)
        return re.sub(r"\x1b\[[01]m", "", capsys.readouterr().out)  # Our own bold.

    return printed


def test_a_pipe_gets_the_same_json_from_any_kind_of_record(capsys):
    fields = asdict(Record(name="\x1b[2J\x9b Café"))
    for value in (fields, Record(**fields), msgspec.defstruct("Struct", list(fields))(**fields)):
        show(value)
        text = capsys.readouterr().out
        assert json.loads(text) == fields and text.isascii() and "\x1b" not in text


def test_only_the_named_columns_are_printed(capsys, on_terminal):
    show_rows([Record()], ["name"])
    assert json.loads(capsys.readouterr().out) == [{"name": "Café"}]
    assert on_terminal(show_rows, [Record()], ["name"]).split() == ["Name", "Café"]


def test_no_rows_is_an_empty_list_or_a_sentence(capsys, on_terminal):
    show_rows([], ["name"])
    assert json.loads(capsys.readouterr().out) == []
    assert on_terminal(show_rows, [], ["name"]) == "There are none.\n"


def test_a_terminal_gets_dates(on_terminal):
    text = on_terminal(show, {"created_at": NOON, "revoked_at": None, "count": NOON})
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines == ["Created at 2030-06-15 12:00", "Revoked at", f"Count {NOON}"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[red]x[/bold] :smile:", "[red]x[/bold] :smile:"),
        ("\x1b]0;title\x07\r\x9b2J", r"\x1b]0;title\x07\r\x9b2J"),
        ("\u202egnp.exe", r"\u202egnp.exe"),
    ],
)
def test_text_is_never_markup_or_a_control_code(on_terminal, text, shown):
    assert shown in on_terminal(show, {"name": text})
    assert shown in on_terminal(show_rows, [{"name": [text]}], ["name"])


def test_a_narrow_terminal_gets_blocks_and_whole_ids(on_terminal):
    text = on_terminal(show_rows, [Record()], ["id", "name", "created_at"], width=46)
    assert text.splitlines()[0].split() == ["Id", Record.id]


def test_no_width_splits_a_word(on_terminal):
    row = {"id": "g.0123456789", "scope": "read_write_delete", "reason": "a b c d e f g h " * 4}
    row["issued_by"] = "center-admin"
    for width in range(30, 130, 3):
        text = on_terminal(show_rows, [row], list(row), width=width)
        assert set(" ".join(row.values()).split()) <= set(text.split()), text
        assert max(map(len, text.splitlines())) <= width
