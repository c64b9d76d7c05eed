import pytest

from center.access.tickets import BootstrapTicket, GrantTicket, UnlockTicket
from center.client import CenterClient
from center.errors import Forbidden, NotFound
from gateway.cli.endpoint.sockets import connected
from gateway.errors import BadSettings
from tests.center.endpoint.machine import CORP, PASSWORD, TEAM, table
from tests.support.api import ADMIN, STATIC, serve_api

PUT = '{"op": "put", "content": {"body": "Oolong"}}'


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    with serve_api(tmp_path_factory.mktemp("center")) as api:
        yield api


def attach(machine, url, **variables):
    machine.configure(table(CORP, url, mode="saas") + table(TEAM))
    machine.start(**{"MEMORIES_CENTER_TOKEN": STATIC} | variables)
    return machine


def test_content_is_the_centers_at_the_url_in_the_file(machine, hosted):
    attach(machine, hosted.url, MEMORIES_CENTER_URL="http://127.0.0.1:1")
    asset = machine.ok("rpc --request -", PUT)["asset"]
    with CenterClient(hosted.url, STATIC) as center:
        assert center.rpc({"op": "read", "asset": asset}) == machine.rpc("read", asset=asset)
    with pytest.raises(NotFound):
        machine.rpc("read", asset="missing")
    assert machine.ok("status") == {"mode": "saas", "centers": ["corp", "team"]}


def test_a_saas_center_refuses_all_that_concerns_a_local_vault(machine, hosted):
    attach(machine, hosted.url)
    tickets = {
        "enroll": BootstrapTicket("laptop"),
        "import-grant": GrantTicket(),
        "unlock": UnlockTicket(),
    }
    lines = [f"center {name} --ticket {machine.ticket(t, TEAM)}" for name, t in tickets.items()]
    for line in (
        "init",
        "restore b.zip",
        "mcp grant default g",
        "unlock",
        "lock",
        "sudo",
        "rekey",
        *lines,
    ):
        assert "uses the SaaS Center corp" in machine.refused(line), line
    with connected(machine.home) as daemon, pytest.raises(Forbidden, match="SaaS"):
        daemon.init(PASSWORD)


def test_with_the_center_down_a_write_fails_and_nothing_is_stored(standalone, tmp_path):
    token = standalone.grant("allow_all")
    with serve_api(tmp_path / "center") as api:
        attach(standalone, api.url).ok("rpc --request -", PUT)
        with pytest.raises(Forbidden, match="forwards no MCP grant"):
            standalone.rpc("list", token)
    before = standalone.stored()
    assert f"Cannot reach the Center at {api.url}" in standalone.refused("rpc --request -", PUT)
    assert standalone.stored() == before
    # Refused here, or the error would be about the Center.
    assert "not a vault operation" in standalone.refused("rpc --request -", '{"op": "sudo"}')
    standalone.configure("")
    standalone.start()
    standalone.ok("unlock")
    assert standalone.rpc("list")["assets"] == []


@pytest.mark.parametrize("token", ["", ADMIN])
def test_the_bearer_is_never_the_admin_token(machine, hosted, token):
    with pytest.raises(BadSettings, match="never the admin token"):
        attach(machine, hosted.url, MEMORIES_CENTER_TOKEN=token, MEMORIES_CENTER_ADMIN_TOKEN=ADMIN)


def test_a_refused_bearer_is_said_to_be_the_daemons(machine, hosted):
    attach(machine, hosted.url, MEMORIES_CENTER_TOKEN=ADMIN)
    assert "the daemon's bearer. The admin token" in machine.refused("rpc --request -", PUT)


def test_the_saas_center_is_the_last_choice_of_url(machine, hosted):
    machine.configure(table(CORP, hosted.url, mode="saas"))
    assert machine.ok("center status", MEMORIES_CENTER_ADMIN_TOKEN=ADMIN)["locked"] is False
    machine.configure(table(CORP, "https://unused.invalid", mode="saas"))
    assert machine.ok("center public-key", MEMORIES_CENTER_URL=hosted.url)["center_id"] == "corp"
    machine.configure(table(CORP, hosted.url))
    assert "Which Center?" in machine.refused("center public-key")


def test_the_quickstarts_secrets_are_not_sent_to_the_saas_center(machine, hosted, tmp_path):
    (tmp_path / "memories").mkdir()
    quickstart = f"MEMORIES_CENTER_URL=http://localhost:1\nMEMORIES_CENTER_ADMIN_TOKEN={ADMIN}\n"
    (tmp_path / "memories" / ".env").write_text(quickstart)
    machine.configure(table(CORP, hosted.url, mode="saas"))
    assert f"to a bearer for {hosted.url}" in machine.refused("center status")
