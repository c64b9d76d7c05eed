import pytest
from sqlalchemy.exc import OperationalError


async def test_healthz_is_exactly_ok_for_any_host(site):
    reply = await site.http.get("/healthz", headers={"host": "healthcheck.test"})
    assert (reply.status_code, reply.content) == (200, b'{"ok":true}')


@pytest.mark.parametrize("store", ["oauth", "center"])
async def test_readyz_is_503_while_a_store_fails_and_tells_nothing_more(site, monkeypatch, store):
    attempts = []

    async def fail(statement):
        attempts.append(statement)
        raise OperationalError("SELECT", None, OSError("private detail"))

    owner = site.services.oauth if store == "oauth" else site.services.center.store
    with monkeypatch.context() as patch:
        patch.setattr(owner.database, "execute", fail)
        for _ in range(3):
            reply = await site.http.get("/readyz")
            assert (reply.status_code, reply.json()) == (503, {"ok": False})
        assert len(attempts) == 1
        assert (await site.http.get("/healthz")).status_code == 200
    site.clock.advance(1)
    assert (await site.http.get("/readyz")).status_code == 200
