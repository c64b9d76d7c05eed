from dataclasses import replace

import pytest
from joserfc import jws

from oauth.errors import WrongSecret
from tests.support.clock import HOUR
from tests.support.site import open_site, refusal


async def published(site):
    return [key["kid"] for key in (await site.http.get("/jwks")).json()["keys"]]


async def test_rotation_keeps_issued_tokens_valid_and_signs_with_the_new_key(site):
    assistant, (old,) = await site.connect(), await published(site)
    new = await site.services.oauth.keys.rotate()
    site.clock.advance(HOUR - 1)
    assert await assistant.has_access()
    assert await published(site) == [new, old]
    await assistant.refresh()
    assert jws.extract_compact(assistant.access_token.encode()).headers()["kid"] == new
    site.clock.advance(2 * HOUR)
    assert await published(site) == [new]


async def test_a_reset_ends_every_connection(site):
    assistant = await site.connect()
    await site.services.oauth.keys.reset()
    assert not await assistant.has_access()
    assert refusal(await assistant.refresh()) == (400, "invalid_grant")


async def test_a_wrong_secret_stops_the_start_and_the_right_one_still_works(tmp_path):
    async with open_site(tmp_path) as site:
        assistant = await site.connect()
    with pytest.raises(WrongSecret, match="AUTH_SECRET"):
        async with open_site(tmp_path, AUTH_SECRET="another secret of at least 32 characters"):
            pass
    async with open_site(tmp_path) as site:
        assistant = replace(assistant, site=site)
        assert await assistant.has_access()
        assert (await assistant.refresh()).status_code == 200
