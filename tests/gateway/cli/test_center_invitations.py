import pytest

from tests.support import center_cli
from tests.support.api import serve_api

cli = center_cli.cli


@pytest.fixture(autouse=True)
def served(cli, tmp_path):
    with serve_api(tmp_path / "center") as api:
        cli.url = api.url
        yield


def test_an_invitation_is_made_listed_and_cancelled(cli):
    made = cli.ok("invitation create --id ada --vault team --scope rw --project shop --hours 2")
    assert made["url"].startswith(f"{cli.url}/join?code=")
    assert "invited already" in cli.refused("invitation create --id ada")
    (listed,) = cli.ok("invitation list")["invitations"]
    assert (listed["member"]["role"], listed["member"]["projects"]) == ("editor", ["shop"])
    assert listed["expiry"] - listed["created"] == 7200
    assert cli.ok(f"invitation cancel {made['id']}")["status"] == "cancelled"
    assert "no such invitation" in cli.refused("invitation cancel nothing")


def test_rotating_ends_the_old_token(cli):
    old = cli.member("ci")
    new = cli.ok("member rotate --id ci")["token"]
    assert "revoked" in cli.refused("vault list", old) and cli.ok("vault list", new)
    assert "/join?code=" in cli.ok("member rotate --id ci --link")["url"]
    assert "revoked" in cli.refused("vault list", new)
    assert "Give them a link" in cli.refused("member rotate --id ci")
