"""How both `rpc` commands read a request and print its result."""

import json
import sys
from typing import BinaryIO

import click

from center import wire
from center.errors import Invalid, Malformed
from gateway.cli.output import printable


def read_request(file: BinaryIO) -> dict[str, object]:
    try:
        return wire.decode(file.read().decode("utf-8-sig").encode(), dict[str, object])
    except UnicodeError:
        raise Invalid("--request is not UTF-8 text. Save it again as UTF-8.") from None
    except (Invalid, Malformed) as error:
        raise Invalid("--request: {reason}", reason=error) from None


def show_result(result: object) -> None:
    text = json.dumps(result, indent=2, ensure_ascii=not sys.stdout.isatty())
    click.echo(printable(text) if sys.stdout.isatty() else text)
