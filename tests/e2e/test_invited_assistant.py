from dataclasses import replace

import httpx2
import pytest

from tests.support.browser import Browser
from tests.support.sdk import Assistant, call, recall
from tests.support.teams import INVITE, PASSWORD, link_on

pytestmark = pytest.mark.slow


async def test_on_a_plain_quickstart_an_invited_person_connects_the_sdks_client(program):
    with program.quickstart() as server:
        async with httpx2.AsyncClient(base_url=server.url, trust_env=False) as http:
            browser = Browser(http)
            asked = await browser.open(INVITE)
            form = await browser.submit(asked, email=server.email, password=server.password)
            made = await browser.submit(form, INVITE, name="ada", role="editor", hours=1)
            assert f"{server.url}{link_on(made)}" in made.text
            http.cookies.clear()
            await browser.submit(await browser.open(link_on(made)), "/join", password=PASSWORD)

        async with Assistant(replace(server, email="ada", password=PASSWORD)).session() as client:
            await call(client, "memory_save", content="We release on Tuesdays.")
        async with Assistant(server, name="The owner's").session() as client:
            assert "Tuesdays" in str(await recall(client, "release"))
