from typing import BinaryIO

import click

from gateway.cli.center import options
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.rpc_files import read_request, show_result


@click.command()
@options.request
@connects("member")
def rpc(center: Connection, file: BinaryIO) -> None:
    """Run a vault operation, and print its result as JSON."""
    client = center.open()
    show_result(client.rpc(read_request(file)))


COMMANDS = (rpc,)
