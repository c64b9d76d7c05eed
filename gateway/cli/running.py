"""Runs a command's coroutine. The one place where an error becomes an exit code."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec

import click
import uvloop

from center.errors import CenterError
from gateway.errors import CannotStart
from oauth.errors import OAuthFault

Parameters = ParamSpec("Parameters")


def runs(command: Callable[Parameters, Coroutine[Any, Any, None]]) -> Callable[Parameters, None]:
    @wraps(command)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        try:
            with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
                runner.run(command(*args, **kwargs))
        except (CannotStart, OAuthFault, CenterError, OSError) as error:
            click.echo(str(error), err=True)
            raise SystemExit(1) from error

    return run
