"""Prints a Center's reply: as it came in a pipe, and as a table with dates on a terminal."""

import sys
from collections.abc import Iterable, Sequence

import click
import msgspec

from gateway.cli.output import show, show_rows

_AS_DATES = {
    "expiry": "expires_at",
    "created": "created_at",
    "changed": "changed_at",
    "timestamp": "logged_at",
}


def show_reply(reply: object) -> None:
    show(_dated(reply) if sys.stdout.isatty() else reply)


def show_bearer(reply: object) -> None:
    show_reply(reply)
    if sys.stdout.isatty():
        click.echo("Save the token now: it is shown only once.", err=True)


def show_list(reply: object, rows: Iterable[object], columns: Sequence[str]) -> None:
    if sys.stdout.isatty():
        show_rows(map(_dated, rows), columns)
    else:
        show(reply)


def _dated(value: object) -> dict[str, object]:
    return {_AS_DATES.get(name, name): each for name, each in msgspec.to_builtins(value).items()}
