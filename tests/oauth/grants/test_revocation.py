import pytest

from tests.support.clock import DAY
from tests.support.site import refusal


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
@pytest.mark.parametrize("hint", [None, "access_token", "refresh_token", "unheard_of"])
async def test_revoking_either_token_ends_the_connection_whatever_the_hint(shared_site, kind, hint):
    assistant = await shared_site.connect()
    assert await assistant.has_access()
    response = await assistant.revoke(getattr(assistant, kind), token_type_hint=hint)
    assert response.status_code == 200
    assert not await assistant.has_access()
    assert refusal(await assistant.refresh()) == (400, "invalid_grant")


async def test_an_expired_access_token_still_names_its_connection(shared_site):
    assistant = await shared_site.connect()
    shared_site.clock.advance(DAY)
    await assistant.revoke(assistant.access_token)
    assert refusal(await assistant.refresh()) == (400, "invalid_grant")


async def test_an_unknown_token_is_a_200_and_a_missing_one_a_400(shared_site):
    assistant = await shared_site.register()
    assert (await assistant.revoke("never.issued.é")).status_code == 200
    assert refusal(await assistant.revoke(None)) == (400, "invalid_request")


async def test_only_a_tokens_own_authenticated_client_can_revoke_it(shared_site):
    assistant = await shared_site.connect(token_endpoint_auth_method="client_secret_post")
    other, token = await shared_site.register(), assistant.refresh_token
    assert (await other.revoke(token)).status_code == 400
    assert refusal(await assistant.revoke(token, client_secret="wrong"))[1] == "invalid_client"
    assert await assistant.has_access()
