"""People signed in to the web app, who may send what no page offered them."""

import secrets
from dataclasses import dataclass

from center import wire
from center.access.caller import Caller
from center.access.members import NewMember
from center.access.principal import OPERATOR, Principal
from center.center import Center
from center.operations import OPERATIONS
from tests.support.browser import Browser, form_on
from tests.support.site import EMAIL, PASSWORD

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}"
ESCAPED = "&lt;img src=x onerror=alert(1)&gt;&#34;&#39;{{7*7}}"


@dataclass
class Visitor:
    browser: Browser
    csrf: str
    principal: Principal | None = None
    token: str = ""
    center: Center | None = None

    async def run(self, op, /, **fields):
        """A member's own call to the dispatcher, past the pages."""
        operation = wire.convert(fields, OPERATIONS[op])
        return await self.center.dispatcher.run(Caller.of(self.principal), operation)

    async def note(self, body="green tea", **content):
        return await self.run("put", content={"body": body, **content})

    async def get(self, path):
        return await self.browser.open(path)

    async def post(self, path, files=None, **fields):
        data = {"_csrf_token": self.csrf} | fields
        return await self.browser.http.post(path, data=data, files=files, follow_redirects=True)


async def _signed_in(site, path, **fields):
    browser = site.new_browser()
    page = await browser.open(path)
    await browser.submit(page, **fields)
    return Visitor(browser, form_on(page).fields["_csrf_token"][0])


async def owner_of(site):
    return await _signed_in(site, "/sign-in", email=EMAIL, password=PASSWORD)


async def member_of(site, vault, scope, name=None):
    center = site.services.center
    wanted = NewMember(id=name or secrets.token_hex(4), vault=vault, scope=scope)
    token = (await center.members.add(OPERATOR, wanted)).token
    visitor = await _signed_in(site, "/sign-in/token", token=token)
    principal = await center.bearers.authenticate(token)
    return Visitor(visitor.browser, visitor.csrf, principal, token, center)
