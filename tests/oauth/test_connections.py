from dataclasses import replace

import pytest

from gateway.wiring.oauth_state import open_oauth_state
from oauth.errors import BadChoice, UnknownRecord
from tests.support.site import EMAIL, PASSWORD, READ, WRITE, refusal


async def test_one_clients_connections_are_revoked_singly_and_at_once(site):
    reader = await site.connect([READ])
    writer = await replace(reader).connect([READ, WRITE])
    connections = site.services.oauth.connections
    (revoked,) = [each for each in await connections.established() if each.scope == READ]
    assert await reader.has_access()
    await connections.revoke(revoked.id)
    assert not await reader.has_access()
    assert refusal(await reader.refresh()) == (400, "invalid_grant")
    assert await writer.has_access()
    with pytest.raises(UnknownRecord):
        await connections.revoke(revoked.id)


async def test_narrowing_binds_tokens_already_issued_and_never_widens(site):
    assistant, connections = await site.connect([READ, WRITE]), site.services.oauth.connections
    (connection,) = await connections.established()
    await assistant.call("memory_save", content="green tea")
    await connections.narrow(connection.id, [READ])
    assert (await assistant.attempt("memory_save", content="black tea")).status_code == 403
    for refused in ([READ, WRITE], ["mcp:tools"], []):
        with pytest.raises(BadChoice):
            await connections.narrow(connection.id, refused)
    assert (await assistant.refresh(scope=f"{READ} {WRITE}")).json()["scope"] == READ
    await connections.revoke(connection.id)
    with pytest.raises(UnknownRecord):
        await connections.narrow(connection.id, [READ])


@pytest.mark.parametrize("revoked", ["connection", "client", "password"])
async def test_a_revocation_by_another_process_shows_within_a_second(site, revoked):
    assistant = await site.connect()
    assert await assistant.has_access()
    async with open_oauth_state(
        site.services.settings, site.clock, site.services.oauth.owner.hasher
    ) as other:
        if revoked == "connection":
            await other.connections.revoke((await other.connections.established())[0].id)
        elif revoked == "client":
            assert await other.clients.revoke(assistant.client_id) == 1
        else:
            await other.owner.reset_password("a new password, long enough")
    site.clock.advance(1)
    assert not await assistant.has_access()


async def test_no_credential_can_be_read_from_the_data_folder_or_the_log(site, caplog):
    caplog.set_level("INFO", "gateway")
    assistant = await site.register(token_endpoint_auth_method="client_secret_post")
    code = await assistant.code()
    await assistant.redeem(code)
    await assistant.call("memory_save", content="a private remark")
    stored = b"".join(path.read_bytes() for path in site.folder.rglob("*") if path.is_file())
    logged = repr([vars(record) for record in caplog.records])
    assert EMAIL.encode() in stored
    assert "/token" in logged
    for secret in (
        code,
        assistant.access_token,
        assistant.refresh_token,
        assistant.client_secret,
        *site.browser.http.cookies.values(),
        PASSWORD,
        "PRIVATE KEY",
        "a private remark",
    ):
        assert secret.encode() not in stored
        assert secret not in logged
