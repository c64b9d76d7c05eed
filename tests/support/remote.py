"""The same assistant and browser as in `site`, against a server that runs as its own program."""

from contextlib import asynccontextmanager

import httpx2

from tests.support.browser import Browser
from tests.support.site import Site, query_of


class RemoteSite(Site):
    def __init__(self, server, http):
        self.server, self.http, self.browser = server, http, Browser(http)

    async def consent(self, url):
        """The URL at which the client is called back."""
        owner = self.server
        return await self.browser.authorize(url, email=owner.email, password=owner.password)

    async def connect(self):
        assistant = await self.register()
        callback = await self.consent(assistant.authorization_url())
        response = await assistant.redeem(query_of(callback)["code"])
        assert response.status_code == 200, response.text
        return assistant


@asynccontextmanager
async def reach(server, url=None, **options):
    """`url` is that of a proxy in front of the server; the options are the HTTP client's."""
    usual = {"base_url": url or server.url, "trust_env": False, "timeout": 60}
    async with httpx2.AsyncClient(**usual, **options) as http:
        yield RemoteSite(server, http)
