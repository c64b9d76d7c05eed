import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, BinaryIO

import click

from center.errors import CenterError
from gateway.cli.center import options
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.rpc_files import read_request, show_result
from gateway.cli.output import printable

if TYPE_CHECKING:
    from center.client import CenterClient

_POLL_SECONDS = 0.5


@click.command()
@options.request
@connects("member")
def rpc(center: Connection, file: BinaryIO) -> None:
    """Run a vault operation, and print its result as JSON."""
    client, request = center.open(), read_request(file)
    with _showing_progress(client, str(request.get("op"))):
        result = client.rpc(request)
    show_result(result)


@contextmanager
def _showing_progress(client: "CenterClient", op: str) -> Iterator[None]:
    """On a terminal, show a bar once the operation proves to be a long one."""
    is_over = Event()

    def follow() -> None:
        if is_over.wait(_POLL_SECONDS):
            return
        from center.history.progress import ShowProgress
        from gateway.cli.progress import progress_bar

        # The operation's own reply reports whatever is wrong.
        with progress_bar(printable(op)) as (bar, task), suppress(CenterError):
            while not is_over.is_set():
                for each in client.run(ShowProgress()).operations:
                    if each.op == op and not each.stopped:
                        bar.update(task, completed=each.done, total=each.total or None)
                is_over.wait(_POLL_SECONDS)

    follower = Thread(target=follow, daemon=True)
    if sys.stderr.isatty():
        follower.start()
    try:
        yield
    finally:
        is_over.set()
        if follower.is_alive():
            follower.join(2 * _POLL_SECONDS)


COMMANDS = (rpc,)
