import pytest

from center.access.grants import NewGrant
from center.access.requests import NewRequest
from tests.support.visitors import ESCAPED, HOSTILE, owner_of

PAGE = "/app/access"
TABS = ("", "/members", "/grants", "/devices", "/audit")


@pytest.mark.parametrize(
    ("action", "status"), [("approve", "approved"), ("reject", "rejected"), ("cancel", "cancelled")]
)
async def test_a_request_is_settled_once_and_its_reason_stays_text(center, join, action, status):
    admin, reader = await join("rwd"), await join("read")
    asked = await center.requests.create(reader.principal, NewRequest(scope="rw", reason=HOSTILE))
    by, path = reader if action == "cancel" else admin, f"{PAGE}/requests/{asked.id}/{action}"
    await by.browser.submit(await by.get(PAGE), path)
    assert (await center.requests.get(reader.principal, asked.id)).status == status
    assert (await by.post(path)).status_code == 409
    for page in (await by.get(PAGE), await admin.get(f"{PAGE}/audit")):
        assert ESCAPED in page.text and "<img src=x" not in page.text


async def test_nobody_sees_or_does_more_than_their_role_allows(shared_site, center, join):
    admin, editor, reader = await join("rwd"), await join("rw"), await join("read")
    stranger = await join("allow_all", "another")
    asked = await center.requests.create(reader.principal, NewRequest(reason="A private matter"))
    grant = await center.grants.issue(admin.principal, NewGrant())
    changes = [f"{PAGE}/requests/{asked.id}/{action}" for action in ("approve", "reject")]
    changes.append(f"{PAGE}/grants/{grant.id}/revoke")
    for visitor in (editor, reader, stranger, await owner_of(shared_site)):
        for path in changes:
            assert (await visitor.post(path)).status_code == 403, path
        pages = [await visitor.get(PAGE + tab) for tab in TABS]
        shown = "".join(page.text for page in pages)
        assert admin.principal.subject not in shown and grant.id not in shown
        assert ("A private matter" in shown) == (visitor is reader)
        if visitor in (editor, reader):
            assert [page.status_code for page in pages] == [200, 403, 200, 403, 403]
            assert f"{PAGE}/audit" not in pages[0].text
    for path in changes:
        assert (await admin.browser.http.post(path)).status_code == 403  # No CSRF token.
    assert (await center.requests.get(reader.principal, asked.id)).status == "pending"
    assert await center.bearers.authenticate(grant.token)


async def test_an_admin_sees_members_and_revokes_a_grant_without_seeing_a_token(center, join):
    admin, reader = await join("rwd"), await join("read")
    grant = await center.grants.issue(admin.principal, NewGrant(grantee=reader.principal.subject))
    members, grants = await admin.get(f"{PAGE}/members"), await admin.get(f"{PAGE}/grants")
    assert reader.principal.subject in members.text and reader.principal.subject in grants.text
    assert reader.token not in members.text and grant.token not in grants.text
    after = await admin.browser.submit(grants, f"{PAGE}/grants/{grant.id}/revoke")
    assert "No active grants" in after.text
    assert await center.bearers.grant(center.store, grant.id) is None
