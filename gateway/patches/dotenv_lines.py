"""Reads NAME=value lines with python-dotenv's undocumented parser.

Its public functions log a line that they cannot read and go on, which would lose a value unnoticed.
"""

from io import StringIO

from dotenv.parser import parse_stream


class BadLine(ValueError):
    def __init__(self, number: int) -> None:
        super().__init__(f"Line {number} is not NAME=value.")
        self.number = number


def read_assignments(text: str) -> list[tuple[str, str]]:
    """Each name and its value, in order, with no `${NAME}` expanded. Raises `BadLine`."""
    assignments = []
    for line in parse_stream(StringIO(text)):
        if line.error or (line.key and line.value is None):
            # The parser counts from the blank lines before a statement.
            source = line.original.string
            raise BadLine(line.original.line + source[: -len(source.lstrip())].count("\n"))
        if line.key:
            assignments.append((line.key, line.value or ""))
    return assignments
