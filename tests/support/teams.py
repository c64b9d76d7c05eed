"""Inviting people and joining, through the pages."""

import re
import secrets

from tests.support.browser import form_on
from tests.support.visitors import Visitor

PASSWORD = "a member's own password"
INVITE, MEMBERS = "/app/access/invitations/new", "/app/access/members"


def link_on(page):
    found = re.search(r"/join\?code=[\w-]+", page.text)
    assert found, page.text
    return found[0]


async def invite(by, name, role="reader", query="", **fields):
    return await by.post(INVITE + query, **{"name": name, "role": role, "hours": 168} | fields)


async def accept(site, link, password=PASSWORD):
    browser = site.new_browser()
    page = await browser.open(link)
    home = await browser.submit(page, "/join", password=password)
    assert home.url.path.startswith("/app"), home.text
    center, name = site.services.center, form_on(page, "/join").fields["username"][0]
    principal = await center.bearers.named(center.store, name)
    return Visitor(browser, form_on(page).fields["_csrf_token"][0], principal, "", center)


async def invited(site, by, role="reader", query="", **fields):
    return await accept(
        site, link_on(await invite(by, secrets.token_hex(4), role, query, **fields))
    )
