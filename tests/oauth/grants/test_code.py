import asyncio

import pytest

from tests.support.site import REDIRECT, VERIFIER, challenge_of, refusal


@pytest.fixture
async def assistant(shared_site):
    return await shared_site.register()


async def test_a_code_buys_an_hours_token_and_a_refresh_token(assistant):
    response = await assistant.redeem(await assistant.code(), redirect_uri=REDIRECT)
    tokens = response.json()
    assert set(tokens) == {"token_type", "access_token", "refresh_token", "expires_in", "scope"}
    assert (tokens["token_type"], tokens["expires_in"]) == ("Bearer", 3600)
    assert response.headers["cache-control"] == "no-store"


FAULTS = {
    "a wrong verifier": ({"code_verifier": "w" * 43}, "invalid_grant"),
    "the challenge as verifier": ({"code_verifier": challenge_of(VERIFIER)}, "invalid_grant"),
    "no verifier": ({"code_verifier": None}, "invalid_request"),
    "a short verifier": ({"code_verifier": "w" * 42}, "invalid_request"),
    "a long verifier": ({"code_verifier": "w" * 129}, "invalid_request"),
    "a verifier outside ASCII": ({"code_verifier": "é" * 43}, "invalid_request"),
    "a repeated verifier": ({"code_verifier": [VERIFIER, VERIFIER]}, "invalid_request"),
    "a wrong redirect": ({"redirect_uri": f"{REDIRECT}/other"}, "invalid_grant"),
    "a foreign resource": ({"resource": "https://other.test/mcp"}, "invalid_target"),
    "no grant type": ({"grant_type": None}, "invalid_request"),
    "the password grant": ({"grant_type": "password"}, "unsupported_grant_type"),
    "client credentials": ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
}


@pytest.mark.parametrize(("form", "error"), FAULTS.values(), ids=FAULTS)
async def test_a_faulty_redemption_is_refused_and_uses_nothing_up(assistant, form, error):
    code = await assistant.code()
    assert refusal(await assistant.redeem(code, **form)) == (400, error)
    assert (await assistant.redeem(code)).status_code == 200


async def test_a_code_works_only_for_its_own_client(shared_site, assistant):
    other = await shared_site.register()
    assert refusal(await other.redeem(await assistant.code())) == (400, "invalid_grant")
    assert refusal(await assistant.redeem("never issued")) == (400, "invalid_grant")


async def test_a_code_lives_sixty_seconds(shared_site, assistant):
    early, late = await assistant.code(), await assistant.code()
    shared_site.clock.advance(59)
    assert (await assistant.redeem(early)).status_code == 200
    shared_site.clock.advance(1)
    assert refusal(await assistant.redeem(late)) == (400, "invalid_grant")


@pytest.mark.parametrize("seconds_later", [0, 600])
async def test_a_replayed_code_revokes_what_it_gave(shared_site, assistant, seconds_later):
    code = await assistant.code()
    await assistant.redeem(code)
    shared_site.clock.advance(seconds_later)
    assert await assistant.has_access()
    assert refusal(await assistant.redeem(code)) == (400, "invalid_grant")
    assert not await assistant.has_access()
    assert refusal(await assistant.refresh()) == (400, "invalid_grant")


async def test_a_replay_without_the_verifier_revokes_nothing(assistant):
    code = await assistant.code()
    await assistant.redeem(code)
    assert refusal(await assistant.redeem(code, code_verifier="w" * 43)) == (400, "invalid_grant")
    assert await assistant.has_access()


async def test_one_of_twenty_parallel_redemptions_wins_and_is_revoked(assistant):
    code = await assistant.code()
    responses = await asyncio.gather(*(assistant.redeem(code) for _ in range(20)))
    assert sorted(map(refusal, responses)) == [(200, None)] + [(400, "invalid_grant")] * 19
    assert not await assistant.has_access()
