import gc
import time
from pathlib import Path

import click

from gateway.cli.center import options
from gateway.cli.home import home_option
from gateway.cli.running import runs


@click.command()
@home_option
@options.ca_file
@options.insecure
@runs
async def daemon(home: Path, ca_file: Path | None, insecure: bool) -> None:
    """Serve a vault to this machine's user, on a Unix socket.

    It reads config.toml in its home once, and starts locked. With a SaaS Center, it sends
    MEMORIES_CENTER_TOKEN.
    """
    gc.disable()  # Until the server starts: imports make many objects and no garbage.
    from gateway.cli.center.connection import given_variables
    from gateway.cli.endpoint.building import open_daemon
    from gateway.cli.endpoint.sockets import listening
    from gateway.identity.passwords import Hasher
    from gateway.runtime import logs, server

    logs.configure()
    opening = open_daemon(home, given_variables(), time.time, Hasher(), ca_file, insecure)
    with listening(home) as listener:
        async with opening as served:
            await server.serve(served.app, listener, served.jobs)
