import re
import time
from pathlib import Path

import pytest

from center.access.members import NewMember
from center.access.tickets import verify_ticket
from center.client import CenterClient
from gateway.cli.center import requests
from gateway.cli.environment import default_quickstart_folder
from tests.support import center_cli
from tests.support.api import ADMIN, PASSWORD, SEED, STATIC, serve_api
from tests.support.tls import TlsSite
from tests.support.upstream import Reply, Upstream

cli = center_cli.cli


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serve_api(tmp_path_factory.mktemp("center")) as api:
        yield api.url


@pytest.fixture
def center(cli, url):
    cli.url = url
    return cli


@pytest.fixture(scope="module")
def team(url):
    """An admin's and a reader's token."""
    with CenterClient(url, ADMIN) as client:
        wanted = [NewMember("team", "rwd", id="lead"), NewMember("team", id="job")]
        return [client.add_member(each).token for each in wanted]


def test_a_member_is_added_changed_and_removed(center):
    added = center.ok("member add --id bot --vault Notes --write")
    assert (added["vault"], added["scope"], added["role"]) == ("notes", "read_write", "editor")
    assert center.ok("member set --id bot --scope r --role admin")["role"] == "admin"
    assert "bot" in [member["id"] for member in center.ok("member list")["members"]]
    assert "notes" in [vault["name"] for vault in center.ok("vault list")["vaults"]]
    grant = center.ok("grant issue", added["token"])
    assert center.ok("access", added["token"])["grants"][0]["id"] == grant["id"]
    assert center.ok("member remove --id bot") == {"removed": "bot", "revoked": [grant["id"]]}
    assert center.ok("access notes")["members"] == []


def test_a_grant_works_until_it_is_revoked(center, team):
    grant = center.ok("grant issue --scope rw --minutes 5 --grantee job", team[0])
    assert (grant["expiry"] - grant["created"], grant["grantee"]) == (300, "job")
    assert grant["id"] in [each["id"] for each in center.ok("grant list team")["grants"]]
    put = '{"op": "put", "content": {"body": "tea"}}'
    assert center.ok("rpc --request -", grant["token"], put)["asset"]
    center.ok(f"grant revoke {grant['id']}", team[0])
    assert "revoked" in center.refused("rpc --request -", grant["token"], put)


def test_a_request_is_decided_and_claimed_once(center, team):
    lead, job = team
    create = "request create --scope rw --reason 'to write' --approver lead"
    first, second, third = (center.ok(create, job)["id"] for _ in range(3))
    assert center.ok(f"request reject {second}", lead)["status"] == "rejected"
    assert center.ok(f"request cancel {third}", job)["status"] == "cancelled"
    (pending,) = center.ok("request list --status pending", lead)["requests"]
    assert (pending["id"], pending["reason"]) == (first, "to write")
    assert "token" not in center.ok(f"request approve {first}", lead)
    assert center.ok(f"request claim {first}", job)["scope"] == "read_write"
    assert "claimed already" in center.refused(f"request claim {first}", job)


@pytest.mark.parametrize(
    ("meanwhile", "status", "says"),
    [
        ("approve", "approved", "Waiting"),
        ("reject", "rejected", "rejected by lead"),
        ("nothing", "cancelled", "No decision"),
        ("interrupt", "cancelled", "Aborted"),
    ],
)
def test_waiting_prints_only_the_token_and_leaves_nothing_pending(
    center, team, monkeypatch, meanwhile, status, says
):
    slept, asked = [], []

    def sleep(seconds):
        slept.append(seconds)
        asked.append(lead.requests(status="pending").requests[0].id)
        if meanwhile == "interrupt":
            raise KeyboardInterrupt
        if meanwhile != "nothing" and len(slept) == 2:
            getattr(lead, meanwhile)(asked[0])

    monkeypatch.setattr(requests, "sleep", sleep)
    monkeypatch.setattr(requests, "monotonic", lambda: sum(slept))
    with CenterClient(center.url, team[0]) as lead:
        result = center.run("request create --scope rw --wait --timeout 5", team[1])
        assert lead.get_request(asked[0]).status == status
    assert says in result.stderr
    if status == "approved":
        with CenterClient(center.url, result.stdout.removesuffix("\n")) as job:
            assert job.session().can_write
    else:
        assert (result.exit_code, result.stdout) == (1, "")


def test_passwords_come_from_standard_input(cli, tmp_path):
    new = " a new password, with spaces "
    with serve_api(tmp_path / "center") as api:
        cli.url = api.url
        result = cli.run("rekey", typed=f"\ufeff{PASSWORD}\r\n{new}\r\n")
        assert result.exit_code == 0 and "MEMORIES_CENTER_VAULT_PASSWORD" in result.stderr
        assert cli.ok("lock")["locked"] and cli.ok("status")["locked"]
        assert cli.ok("audit verify")["verified"]
        assert "no line" in cli.refused("unlock", typed="")
        assert "not this store's" in cli.refused("unlock", typed=PASSWORD)
        api.clock.advance(2)
        assert not cli.ok("unlock", typed=new)["locked"]


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize(
    ("line", "kind", "claim"),
    [
        ("issue-bootstrap --device-name laptop", "bootstrap", {"device_name": "laptop"}),
        ("issue-grant --scope read+write --minutes 5", "mcp_grant", {"scope": "read_write"}),
        ("issue-unlock --ttl 60", "unlock", {"iss": "corp"}),
    ],
)
def test_a_ticket_verifies_whether_served_or_signed_offline(center, offline, line, kind, claim):
    alone = {"URL": None, "ADMIN_TOKEN": None, "SECRET": SEED} if offline else {}
    key = center.ok("public-key")["public_key"]
    assert center.ok("public-key", **alone)["public_key"] == key
    issued = center.ok(f"{line} --center corp", **alone)
    claims = verify_ticket(issued["ticket"], {"corp": key}, kind, int(time.time()))
    assert {name: getattr(claims, name) for name in claim} == claim
    assert ("access_token" in issued) == (kind == "mcp_grant" and not offline)


@pytest.mark.parametrize(
    ("line", "variables", "because"),
    [
        ("status", {"URL": None}, "MEMORIES_CENTER_URL"),
        ("status", {"URL": "http://center.example"}, "MEMORIES_CENTER_URL: .* https"),
        ("status --center-url http://localhost/v1", {}, "--center-url: .* origin"),
        ("status", {"ADMIN_TOKEN": None, "TOKEN": STATIC}, "Set MEMORIES_CENTER_ADMIN_TOKEN"),
        ("rpc --request -", {}, "Set MEMORIES_CENTER_TOKEN"),
        ("request claim 1", {}, "Set MEMORIES_CENTER_TOKEN"),
        ("request create --wait", {"TOKEN": STATIC}, "a member's token"),
        ("grant issue --vault other", {"TOKEN": STATIC}, "--as operator"),
        ("member add --id a --scope most", {}, "A scope is one of"),
        ("issue-unlock --center other", {}, "the Center corp, not other"),
        ("issue-unlock --center corp --ttl 3601", {"SECRET": SEED}, "3600"),
        ("issue-unlock", {"SECRET": SEED, "URL": None}, "--center and"),
        ("public-key", {"SECRET": "short"}, "MEMORIES_CENTER_SECRET: must be 32 bytes"),
    ],
)
def test_a_command_fails_because(center, line, variables, because):
    assert re.search(because, center.refused(line, **variables))


def test_a_shared_command_prefers_the_lesser_bearer_unless_told(center, team):
    assert center.ok("grant issue", team[0])["issued_by"] == "lead"
    assert center.ok("grant issue --as operator", team[0])["issued_by"] == "center-admin"
    assert center.ok("grant issue")["issued_by"] == "center-admin"
    assert "Set MEMORIES_CENTER_TOKEN" in center.refused("grant issue --as member")


def test_the_quickstarts_bearers_go_only_to_its_own_center(cli, url):
    default_quickstart_folder().mkdir(parents=True)
    settings = f"MEMORIES_CENTER_URL={url}\nMEMORIES_CENTER_ADMIN_TOKEN={ADMIN}"
    (default_quickstart_folder() / ".env").write_text(f"{settings}\nMEMORIES_CENTER_SECRET={SEED}")
    assert "not other" in cli.refused("issue-unlock --center other")
    for line in ("status", f"status --center-url {url}/"):
        assert not cli.ok(line, ADMIN_TOKEN=None)["locked"]
    with Upstream().running() as other:
        assert "Set " in cli.refused(f"status --center-url {other.url}", ADMIN_TOKEN=None)
        assert "Set " in cli.refused("status", URL=other.url, ADMIN_TOKEN=None)
        assert other.requests == []


def test_a_centers_message_cannot_command_the_terminal(center):
    with Upstream().running() as other:
        other.reply = Reply({"error": "invalid", "message": "\x1b[2Jgone"}, 400)
        assert center.refused(f"status --center-url {other.url}") == "\\x1b[2Jgone\n"


def test_a_request_file_is_utf_8_json(center):
    file, text = Path("request.json"), '{"op": "search",\r\n"query": "é"}\r\n'
    file.write_text(text, encoding="utf-8-sig")
    assert center.ok("rpc --request request.json", STATIC) == {"results": []}
    for content, because in [(text.encode("utf-16"), "UTF-8"), (b"[]", "object"), (b"{", "JSON")]:
        file.write_bytes(content)
        assert because in center.refused("rpc --request request.json", STATIC)


def test_a_private_certificate_needs_ca_file_or_insecure(cli, tmp_path):
    with TlsSite(tmp_path).running() as site:
        cli.url, site.reply = site.url, Reply({"locked": False, "restart_required": False})
        assert "certificate" in cli.refused("status")
        assert site.requests == []
        for flag in (f"--ca-file {site.ca_file}", "--insecure"):
            assert cli.ok(f"status {flag}")["locked"] is False
