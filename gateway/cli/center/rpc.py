import json
import sys
from typing import BinaryIO

import click

from center import wire
from center.errors import Invalid, Malformed
from gateway.cli.center.connection import Connection, connects
from gateway.cli.output import printable


@click.command()
@click.option(
    "--request",
    "file",
    type=click.File("rb"),
    required=True,
    help='A file with one JSON object, such as {"op": "search", "query": "tea"}. - is stdin.',
)
@connects("member")
def rpc(center: Connection, file: BinaryIO) -> None:
    """Run a vault operation, and print its result as JSON."""
    client = center.open()
    try:
        request = wire.decode(file.read().decode("utf-8-sig").encode(), dict[str, object])
    except UnicodeError:
        raise Invalid("--request is not UTF-8 text. Save it again as UTF-8.") from None
    except (Invalid, Malformed) as error:
        raise Invalid(f"--request: {error}") from None
    result = json.dumps(client.rpc(request), indent=2, ensure_ascii=not sys.stdout.isatty())
    click.echo(printable(result) if sys.stdout.isatty() else result)


COMMANDS = (rpc,)
