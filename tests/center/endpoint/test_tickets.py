import base64

import pytest

from center.access.tickets import BootstrapTicket, GrantTicket, Signer, UnlockTicket
from center.errors import Forbidden, Unauthenticated
from gateway.cli.endpoint.sockets import connected
from tests.center.endpoint.machine import CORP, PASSWORD, TEAM
from tests.support.clock import MINUTE

WANTED = {
    "enroll": BootstrapTicket("laptop", 300),
    "import-grant": GrantTicket(ttl=300),
    "unlock": UnlockTicket(300),
}


@pytest.fixture
def enrolled(managed):
    managed.ok(f"center enroll --ticket {managed.ticket(WANTED['enroll'])}")
    return managed


def altered(ticket):
    header, payload, signature = ticket.split(".")
    claims = base64.urlsafe_b64decode(payload + "==").replace(b'"exp":', b'"exp":1')
    return f"{header}.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{signature}"


@pytest.mark.parametrize("command", WANTED)
def test_a_bad_ticket_is_refused_with_its_reason(managed, command):
    if command != "enroll":
        managed.ok(f"center enroll --ticket {managed.ticket(WANTED['enroll'])}")
        managed.ok("lock")
    before, wanted = managed.ok("status"), WANTED[command]
    other = WANTED["unlock" if command == "enroll" else "enroll"]
    reasons = {
        CORP.sign(wanted, int(managed.clock()) - 300): "has expired",
        managed.ticket(other): "of the kind",
        managed.ticket(wanted, Signer("stranger", CORP.seed)): "from another Center",
        managed.ticket(wanted, Signer("corp", TEAM.seed)): "not signed by the Center corp",
        altered(managed.ticket(wanted)): "altered",
        "nonsense": "not a ticket",
        "": "not a ticket",
    }
    for ticket, reason in reasons.items():
        assert reason in managed.refused(f"center {command} --ticket '{ticket}'")
        # The command asks first, to spare a prompt. The route itself must refuse too.
        with connected(managed.home) as daemon, pytest.raises(Forbidden, match=reason):
            if command == "import-grant":
                daemon.import_grant(ticket)
            elif command == "enroll":
                daemon.enroll(ticket, PASSWORD)
            else:
                daemon.unlock_vault(PASSWORD, ticket)
    assert managed.ok("status") == before


def test_ticket_centers_refuse_init_restore_and_local_grants(managed, tmp_path):
    for line in ("init", "restore backup.zip"):
        assert "memories center enroll --ticket" in managed.refused(line)
    with connected(managed.home) as daemon:
        with pytest.raises(Forbidden, match="center enroll"):
            daemon.init(PASSWORD)
        with pytest.raises(Forbidden, match="center enroll"):
            daemon.restore(tmp_path / "backup.zip", PASSWORD)
        managed.ok(f"center enroll --ticket {managed.ticket(WANTED['enroll'])}")
        managed.ok("sudo")
        with pytest.raises(Forbidden, match="center import-grant"):
            daemon.call("POST", "/v1/grants", object)
    assert "memories center import-grant --ticket" in managed.refused("mcp grant default g.token")
    assert not (tmp_path / "g.token").exists()


def test_with_no_center_no_ticket_is_taken(standalone):
    for command, wanted in WANTED.items():
        line = f"center {command} --ticket {standalone.ticket(wanted)}"
        assert "lists no Center" in standalone.refused(line)


def test_a_bootstrap_ticket_works_once_also_across_a_restart(managed):
    line = f"center enroll --ticket {managed.ticket(WANTED['enroll'], TEAM)}"
    assert "at least 12" in managed.refused(line, "short")
    assert managed.ok(line)["initialized"]
    managed.start()
    assert "already been used" in managed.refused(line)
    another = managed.ticket(WANTED["enroll"])
    assert "already has a vault" in managed.refused(f"center enroll --ticket {another}")


def test_a_grant_ticket_works_once_also_across_a_restart(enrolled):
    line = f"center import-grant --ticket {enrolled.ticket(GrantTicket('Work', 'rw', minutes=5))}"
    grant = enrolled.ok(line)
    assert (grant["vault"], grant["scope"]) == ("work", "read_write")
    assert grant["issued_by"] == f"center:corp:{CORP.public_key[:8]}"
    assert "already been used" in enrolled.refused(line)
    enrolled.start()
    enrolled.ok("unlock")
    assert "already been used" in enrolled.refused(line)
    enrolled.save("The grant outlives the restart", grant["token"])
    enrolled.clock.advance(5 * MINUTE)
    with pytest.raises(Unauthenticated):
        enrolled.rpc("list", grant["token"])


def test_an_import_that_fails_does_not_spend_its_ticket(enrolled, tmp_path):
    line = f"center import-grant --ticket {enrolled.ticket(GrantTicket())} --token-file"
    assert "cannot be written" in enrolled.refused(f"{line} missing/g.token")
    enrolled.ok("lock")
    assert "locked" in enrolled.refused(f"{line} g.token")
    enrolled.ok("unlock")
    assert "token" not in enrolled.ok(f"{line} g.token")
    assert enrolled.rpc("list", (tmp_path / "g.token").read_text().strip())["assets"] == []


def test_only_the_local_owner_imports_a_ticket(enrolled):
    first, second = (enrolled.ticket(GrantTicket(scope="allow_all")) for _ in range(2))
    token = enrolled.ok(f"center import-grant --ticket {first}")["token"]
    with connected(enrolled.home, token) as daemon, pytest.raises(Forbidden, match="local owner"):
        daemon.import_grant(second)
    enrolled.ok(f"center import-grant --ticket {second}")


def test_an_unlock_ticket_needs_the_password_elevates_nothing_and_is_reusable(enrolled):
    line = f"center unlock --ticket {enrolled.ticket(UnlockTicket(60))}"
    enrolled.ok("lock")
    assert "not this device's password" in enrolled.refused(line, "a guess")
    for _ in range(2):
        enrolled.clock.advance(29)
        status = enrolled.ok(line)
        assert not status["locked"] and not status["elevated"]
        enrolled.ok("lock")
    enrolled.clock.advance(2)
    assert "has expired" in enrolled.refused(line)


def test_a_grant_ends_for_good_once_its_issuer_is_no_longer_trusted(standalone):
    def restart_with(*signers):
        standalone.trust(*signers)
        standalone.start()
        standalone.ok("unlock")

    def imported(signer):
        ticket = standalone.ticket(GrantTicket(), signer)
        return standalone.ok(f"center import-grant --ticket {ticket}")["token"]

    def assert_ended(token):
        with pytest.raises(Unauthenticated):
            standalone.rpc("list", token)

    owners = standalone.grant("read")
    restart_with(CORP, TEAM)
    assert_ended(owners)
    corps, teams = imported(CORP), imported(TEAM)
    restart_with(Signer("corp", b"n" * 32), TEAM)
    assert_ended(corps)
    standalone.rpc("list", teams)
    restart_with()
    assert_ended(teams)
    assert_ended(owners)
