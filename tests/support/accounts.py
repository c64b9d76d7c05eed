"""A site with an auth config, and people who register at it."""

import json
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tests.support.api import ADMIN, bearer
from tests.support.browser import form_on
from tests.support.mail import SMTP_PASSWORD
from tests.support.site import Site, open_site, query_of
from tests.support.visitors import Visitor

PASSWORD, NEW_PASSWORD = "an account's password", "an account's new password"


def auth_settings(folder, smtp=None, **keys):
    """Writes the auth config. It takes usernames, unless it has `smtp`."""
    usual = {"registration_enabled": True, "registration_mode": "email" if smtp else "username"}
    keys = usual | keys | {f"smtp.{key}": value for key, value in (smtp or {}).items()}
    path = folder / "auth.toml"
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return {
        "MEMORIES_CENTER_AUTH_CONFIG": str(path),
        "MEMORIES_CENTER_ADMIN_TOKEN": ADMIN,
        "SMTP_PASSWORD": SMTP_PASSWORD,
    }


@asynccontextmanager
async def open_host(folder, smtp=None, variables=None, clock=None, **keys):
    """Its mailer notes each pause in `site.pauses`, and does not wait."""
    settings = auth_settings(folder, smtp, **keys) | (variables or {})
    async with open_site(folder, clock, **settings) as site:
        site.pauses = []

        async def note(seconds):
            site.pauses.append(seconds)

        if mailer := site.services.center.registration.mailer:
            mailer.pause = note
        yield site


async def send(site, route, token=None, /, **body):
    """`route` is such as "GET /v1/session"."""
    return await site.http.request(*route.split(), headers=bearer(token), json=body or None)


async def ok(site, route, token=None, /, **body):
    response = await send(site, route, token, **body)
    assert response.status_code == 200, response.text
    return response.json()


async def auth(site, name, token=None, /, **body):
    return await send(site, f"POST /v1/auth/{name}", token, **body)


async def is_live(site, token):
    status = (await send(site, "GET /v1/session", token)).status_code
    assert status in (200, 401)
    return status == 200


async def sign_in(site, path="/sign-in", **fields):
    browser = site.new_browser()
    page = await browser.open(path)
    answer = await browser.submit(page, **fields)
    assert answer.status_code == 200, answer.text
    return Visitor(browser, form_on(page).fields["_csrf_token"][0])


async def is_signed_in(visitor):
    return (await visitor.get("/app/")).url.path != "/sign-in"


async def consent(site, visitor, **choices):
    """The assistant that asked, and the answer to the consent form."""
    assistant = await site.register()
    page = await visitor.get(assistant.authorization_url())
    return assistant, await visitor.browser.submit(page, "/consent", decision="allow", **choices)


async def connect(site, visitor, **choices):
    assistant, answer = await consent(site, visitor, **choices)
    redeemed = await assistant.redeem(query_of(answer.headers["location"])["code"])
    assert redeemed.status_code == 200, redeemed.text
    return assistant


@dataclass
class Account:
    site: Site
    identity: str
    token: str
    vault: str

    async def login(self, password=PASSWORD):
        return await auth(self.site, "login", identity=self.identity, password=password)

    async def in_a_browser(self):
        return await sign_in(self.site, email=self.identity, password=PASSWORD)

    async def member(self):
        """As the operator sees it."""
        members = (await ok(self.site, "GET /v1/members", ADMIN))["members"]
        return next(member for member in members if member["vault"] == self.vault)


async def new_account(site, username=None):
    username = username or secrets.token_hex(6)
    session = await ok(site, "POST /v1/auth/register", username=username, password=PASSWORD)
    return Account(site, username, session["token"], session["vault"])
