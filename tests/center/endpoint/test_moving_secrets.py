import pytest

from gateway.cli.endpoint.stdio import new_session

pytestmark = pytest.mark.slow


@pytest.mark.anyio
@pytest.mark.parametrize("move", [True, False])
async def test_a_password_moves_over_the_socket_unless_that_is_off(standalone, tmp_path, move):
    standalone.grant("rw")
    session = await new_session(standalone.home, tmp_path / "grant.token", [], False, move)
    text = {"content": "postgres" + "://app:h4zelnut@db.internal/shop"}
    reply = (await session.backend.call(session.caller, "memory_save", text)).structured_content
    assert ("secrets_moved" in reply) == move
    assert ("h4zelnut" in reply["memory"]["content"]) != move
