"""Lets the program go on after a signal has stopped Uvicorn.

Once it has drained, Uvicorn raises the signal again, which would end the process before the stores
are closed. It has no setting against that, so its undocumented handler stays installed.
"""

import signal

import uvicorn


def stop_only_the_server_on_signals(server: uvicorn.Server) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
