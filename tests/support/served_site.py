"""A `Site` that a real browser can reach as well. It runs in a thread of this process."""

import socket
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import uvicorn
from anyio.from_thread import BlockingPortal, start_blocking_portal

from tests.support.site import EMAIL, PASSWORD, Site, open_site


@dataclass
class ServedSite:
    url: str
    site: Site
    portal: BlockingPortal
    email: str = EMAIL
    password: str = PASSWORD

    def run(self, function, /, *arguments, **keywords):
        """Await it in the site's own thread."""
        return self.portal.call(partial(function, *arguments, **keywords))


@contextmanager
def serve_site(folder, **variables):
    with socket.create_server(("127.0.0.1", 0)) as listener, start_blocking_portal() as portal:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        opening = open_site(folder, **{"PUBLIC_URL": url} | variables)
        with portal.wrap_async_context_manager(opening) as site:
            config = uvicorn.Config(site.app, lifespan="off", ws="none", log_config=None)
            server = uvicorn.Server(config)
            serving = portal.start_task_soon(server.serve, [listener])
            try:
                yield ServedSite(url, site, portal)
            finally:
                server.should_exit = True
                serving.result()
