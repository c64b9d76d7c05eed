"""Sends a person to the consent page, and gets back the query that their browser returns with."""

import queue
import sys
import threading
import webbrowser
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import click

from gateway.cli.memory_http import ServerError

REGISTERED = "http://127.0.0.1/callback"
"""The server takes it with any port (RFC 8252 §7.3)."""
_PATIENCE = 600

Query = dict[str, str]


def await_redirect(page_for: Callable[[str], str], state: str, *, browser: bool) -> Query:
    """Return the redirect's query. `page_for` gives the page to open, for a redirect URI."""
    answers = queue.SimpleQueue[Query]()
    with ThreadingHTTPServer(("127.0.0.1", 0), _handler(state, answers)) as listener:
        page = page_for(f"http://127.0.0.1:{listener.server_port}/callback")
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            if browser and webbrowser.open(page):
                click.echo(f"Waiting for your browser. If it did not open, go to\n{page}", err=True)
                return answers.get(timeout=_PATIENCE)
        except queue.Empty:
            raise ServerError("No answer came from the browser. Try --no-browser.") from None
        finally:
            listener.shutdown()
    return _pasted(page, state)


def _pasted(page: str, state: str) -> Query:
    click.echo(
        f"Open this in a browser on any machine:\n\n{page}\n\n"
        "After you allow it, the browser shows an error for a page at 127.0.0.1.\n"
        "Copy that page's whole address, and paste it here within a minute: ",
        err=True,
        nl=False,
    )
    while line := sys.stdin.readline():
        if (query := _query_of(line)).get("state") == state:
            return query
        click.echo("That is not the address that this login led to. Paste again.", err=True)
    raise ServerError("No address was pasted, so you are not logged in.")


def _query_of(address: str) -> Query:
    return dict(parse_qsl(address.strip().partition("?")[2]))


def _handler(state: str, answers: queue.SimpleQueue[Query]) -> type[BaseHTTPRequestHandler]:
    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = _query_of(self.path)
            is_ours = query.get("state") == state
            text = b"You can close this tab, and go back to the terminal."
            body = text if is_ours else b"This is not the login that the terminal is waiting for."
            self.send_response(200 if is_ours else 404)
            self.send_header("content-type", "text/plain; charset=utf-8")
            self.send_header("content-length", str(len(body)))
            self.send_header("cache-control", "no-store")
            self.end_headers()
            self.wfile.write(body)
            if is_ours:
                answers.put(query)

        def log_message(self, format: str, *args: object) -> None:
            """Log nothing, since the address holds the code."""

    return Callback
