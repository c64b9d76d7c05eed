"""What `memories import` and `memories export` share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from center.errors import CenterError
from gateway.cli.output import printable
from gateway.errors import CannotStart

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Transfer(click.Command):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CenterError, CannotStart, OSError) as error:
            click.echo(printable(str(error)), err=True)
            raise SystemExit(1) from error


@contextmanager
def progress_bar(description: str) -> Iterator[tuple["Progress", "TaskID"]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    console, is_piped = Console(stderr=True), not sys.stderr.isatty()
    with Progress(*columns, console=console, transient=True, disable=is_piped) as bar:
        yield bar, bar.add_task(description, total=None)
