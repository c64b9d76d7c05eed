"""Whatever a stranger can send without end is limited, leaves nothing growing, and stops nobody."""

import asyncio
import gc
import itertools
import sys
import tracemalloc
from urllib.parse import urlsplit

import pytest
from sqlalchemy import func, select

from oauth import tables
from tests.support.browser import form_on
from tests.support.clock import MINUTE
from tests.support.site import EMAIL, PASSWORD, REDIRECT, Assistant

pytestmark = pytest.mark.slow

WAVE = 70
PADDING = {f"unknown{number}": "member" for number in range(50)}
"""It makes a request that stays in memory stand out from the noise."""


class Stranger:
    """No two of its requests are alike. It shares the assistant's address, as hosted ones do."""

    def __init__(self, site, assistant):
        self.site, self.assistant, self.http = site, assistant, site.http_from("192.0.2.1")
        self.numbers = itertools.count()

    async def wave(self, send):
        self.form = form_on(await self.http.get("/sign-in")).fields
        return await asyncio.gather(*(send(self, next(self.numbers)) for _ in range(WAVE)))

    def register(self, number):
        metadata = {"client_name": f"Client {number}", "redirect_uris": [REDIRECT]}
        return self.http.post("/register", json=metadata | PADDING)

    def name_a_document(self, number):
        url = f"https://assistant.test/{number}.json"
        document = {"client_id": url, "client_name": "Client", "redirect_uris": [REDIRECT]}
        self.site.web.publish(url, document)
        return self.http.get(Assistant(self.site, url).authorization_url(**PADDING))

    def sign_in(self, number, email=None):
        guess = {"email": email or f"{number}@example.com", "password": f"guess {number}"}
        return self.http.post("/sign-in", data=self.form | guess | PADDING)

    def guess_the_owners_password(self, number):
        return self.sign_in(number, EMAIL)

    def refresh(self, number):
        form = {"grant_type": "refresh_token", "refresh_token": f"junk-{number}"}
        form["client_id"] = self.assistant.client_id
        return self.http.post("/token", data=form | PADDING)


async def count_rows(site):
    database = site.services.oauth.database
    counts = [select(func.count()).select_from(table) for table in tables.metadata.sorted_tables]
    return sum([(await database.execute(count)).scalar() for count in counts])


async def count_allocations():
    await asyncio.sleep(0)  # Until the loop turns, it holds the replies that woke this task.
    gc.collect()
    return sys.getallocatedblocks()


@pytest.mark.parametrize(
    ("send", "usual_status", "allowed"),
    [
        (Stranger.register, 201, 60),
        (Stranger.name_a_document, 303, 60),
        (Stranger.sign_in, 401, 60),
        (Stranger.guess_the_owners_password, 401, 10),
        (Stranger.refresh, 400, 60),
    ],
)
async def test_a_flood_is_limited_and_stops_nobody(site, send, usual_status, allowed, monkeypatch):
    monkeypatch.setattr(
        "oauth.clients.store.MAX_UNUSED", 20
    )  # The real one takes too long to fill.
    assistant = await site.connect()
    stranger = Stranger(site, assistant)

    async def flood():
        responses = await stranger.wave(send)
        statuses = sorted(response.status_code for response in responses)
        assert statuses == [usual_status] * allowed + [429] * (WAVE - allowed)
        return max(int(response.headers.get("retry-after", 0)) for response in responses)

    async def carry_on(note):
        assert (await assistant.refresh()).status_code == 200
        await assistant.call("memory_save", content=note)

    site.clock.advance(MINUTE)
    wait, _ = await asyncio.gather(flood(), carry_on("Saved in the flood."))
    await carry_on("Saved with the limit reached.")
    sign_in = await site.browser.open("/sign-in")
    assert (await site.browser.submit(sign_in, email=EMAIL, password=PASSWORD)).url.path == "/"
    assert 0 < wait <= 15 * MINUTE

    site.clock.advance(15 * MINUTE)
    rows, allocations = await count_rows(site), await count_allocations()
    await flood()
    assert await count_rows(site) == rows
    assert await count_allocations() - allocations < WAVE * len(PADDING) / 2
    await carry_on("Saved after it.")


async def test_no_part_of_a_request_outlives_it(site):
    async def send(number):
        text = f"name={number}" + "x" * 50_000
        form = {"content-type": "application/x-www-form-urlencoded"}
        responses = [
            await site.http.get(f"/sign-in?{text}"),
            await site.http.get("/sign-in", headers={"cookie": text}),
            await site.http.post("/sign-in", content=text, headers=form),
            await site.http.get(f"/.well-known/{text}"),
        ]
        assert [response.status_code for response in responses] == [200, 200, 403, 404]

    await send(0)
    tracemalloc.start()
    try:
        for number in range(1, 7):
            await send(number)
        urlsplit.cache_clear()  # This test's own HTTP client fills it.
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 250_000
