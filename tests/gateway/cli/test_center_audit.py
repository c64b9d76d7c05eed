import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest
from nacl.signing import SigningKey

from center.access.chain import Entry, Head, entry_hash
from center.access.members import NewMember
from center.client import CenterClient
from tests.support import center_cli
from tests.support.api import ADMIN, serve_api
from tests.support.upstream import Reply, Upstream

cli = center_cli.cli
KEY = SigningKey(bytes(32))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Six entries, of which 1, 3, 4 and 6 are the vault team's; its admin's token."""
    with serve_api(tmp_path_factory.mktemp("center")) as api, CenterClient(api.url, ADMIN) as admin:
        for number, vault in enumerate(["team", "other", "team", "team", "other", "team"]):
            token = admin.add_member(NewMember(vault, "rwd", id=f"m{number}")).token
        yield api.url, token, msgspec.to_builtins(list(admin.audit_entries()))


@pytest.fixture
def log(cli, served):
    cli.url = served[0]
    return served[2]


def saved(entries):
    Path("log.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return "audit verify log.jsonl"


def edited(log, index=2):
    return [entry | {"subject": "mallory"} if entry is log[index] else entry for entry in log]


def rehashed(log):
    previous, result = None, []
    for sequence, entry in enumerate(log, 1):
        fields = msgspec.convert(entry, Entry).canonical()
        link = {"sequence": sequence, "prev_hash": previous}
        previous = entry_hash(sequence, entry["timestamp"], previous, fields)
        result.append(entry | link | {"hash": previous})
    return result


@contextmanager
def impostor(cli):
    """A Center that serves what it is told to."""

    def serve(entries, head=None, key=KEY):
        last = head or entries[-1]
        signed = msgspec.to_builtins(Head(last["sequence"], last["hash"]).signed(key))
        server.routes["/v1/audit/head"] = Reply(signed)
        server.routes["/v1/vaults"] = Reply({"vaults": [{"id": "v.1", "name": "team"}]})
        server.reply = Reply({"entries": entries})
        return signed

    with Upstream().running() as server:
        cli.url = server.url
        yield serve


def of_team(log):
    return [entry for entry in log if entry["vault"] == "team"]


def test_the_served_log_and_its_export_verify_and_are_remembered_privately(cli, log, tmp_path):
    first, second = cli.ok("audit verify"), cli.ok("audit verify")
    assert (first["entries"], first["whole_log"], first["signed_head"]) == (6, True, True)
    assert (first["compared_with_earlier"], second["compared_with_earlier"]) == (False, True)
    assert cli.ok("audit export --output log.jsonl")["entries"] == 6
    assert Path("log.jsonl").read_text() == cli.run("audit export").stdout
    assert "exists" in cli.refused("audit export --output log.jsonl")
    assert not cli.ok("audit verify log.jsonl", ADMIN_TOKEN=None)["signed_head"]
    (memory,) = tmp_path.rglob("audit-heads/*")
    assert [file.stat().st_mode & 0o777 for file in (memory, Path("log.jsonl"))] == [0o600] * 2
    memory.write_text("{")
    assert "damaged" in cli.refused("audit verify")
    assert cli.ok("audit list --after 2 --limit 2") == {"entries": log[2:4], "next": 4}


def test_a_failed_export_leaves_no_file(cli, log, tmp_path):
    cli.refused("audit export --output log.jsonl", "wrong")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("tamper", "because", "needs_memory"),
    [
        (edited, "entry 3 was edited", False),
        (lambda log: log[:2] + log[3:], "entry 3 is missing", False),
        (lambda log: log[1:], "entry 1 is missing", False),
        (lambda log: [log[0], log[2], log[1], *log[3:]], "entry 2 is missing or moved", False),
        (lambda log: log[:-1], "cut short", True),
        (lambda log: rehashed(edited(log)), "seen before", True),
        (lambda log: rehashed(edited(log) + log), "seen before", True),
    ],
)
def test_tampering_is_caught_in_a_file_and_when_served(cli, log, tamper, because, needs_memory):
    with impostor(cli) as serve:
        serve(log)
        if needs_memory:
            cli.ok("audit verify")
        serve(tamper(log))
        for line in ("audit verify", saved(tamper(log)), "audit verify"):
            assert because in cli.refused(line)


def test_the_head_must_be_signed_by_the_pinned_key_and_match_the_log(cli, log):
    with impostor(cli) as serve:
        serve(log[:-1], head=log[-1])
        assert "its head is 6" in cli.refused("audit verify")
        serve(rehashed(edited(log)), head=log[-1])
        assert "that the Center signed" in cli.refused("audit verify")
        serve(log)["sequence"] = 5
        assert "signature" in cli.refused("audit verify")
        serve(log, head=log[3])  # It grew between the two reads.
        cli.ok("audit verify")
        serve(log, key=SigningKey.generate())
        assert "another key" in cli.refused("audit verify")
        cli.ok("audit verify --forget")
        cli.ok("audit verify")


def test_a_real_store_that_was_rolled_back_is_caught(cli, tmp_path):
    def restarted(members):
        with serve_api(tmp_path / "live") as api, CenterClient(api.url, ADMIN) as admin:
            for name in members:
                admin.add_member(NewMember(id=name))
            return saved(msgspec.to_builtins(list(admin.audit_entries())))

    restarted(["a"])
    shutil.copytree(tmp_path / "live", tmp_path / "backup")
    cli.ok(restarted(["b"]))
    shutil.rmtree(tmp_path / "live")
    shutil.copytree(tmp_path / "backup", tmp_path / "live")
    assert "cut short" in cli.refused(restarted([]))
    assert cli.ok("audit verify log.jsonl --archived")["entries"] == 1
    assert "seen before" in cli.refused(restarted(["c", "d"]))


def test_one_vaults_entries_are_not_called_a_whole_log(cli, log, served):
    for result in (cli.run("audit verify", served[1]), cli.run("audit verify --vault TEAM")):
        report = json.loads(result.stdout)
        assert (report["entries"], report["whole_log"]) == (4, False)
        assert "not a whole chain" in result.stderr
    line = saved(of_team(log))
    assert "--vault team" in cli.refused(line)
    assert not cli.ok(f"{line} --vault team")["whole_log"]
    assert "--vault" not in cli.refused(saved(edited(of_team(log))))


@pytest.mark.parametrize(
    ("tamper", "because"),
    [
        (edited, "edited"),
        (lambda team: [team[0], team[3], team[1]], "moved"),
        (lambda team: team[1:], "missing"),
        (lambda team: team[:-1], "cut short"),
    ],
)
def test_one_vaults_entries_are_held_to_what_was_seen(cli, log, served, tamper, because):
    cli.ok("audit verify", served[1])
    assert because in cli.refused(f"{saved(tamper(of_team(log)))} --vault team")


def test_reading_one_vault_does_not_bless_a_rewrite_of_the_rest(cli, log):
    forged = rehashed(edited(log, 1) + log)
    with impostor(cli) as serve:
        serve(log[:5])
        cli.ok("audit verify")
        serve(of_team(forged))
        cli.ok("audit verify --vault team")
        serve(forged)
        assert "seen before" in cli.refused("audit verify")


def test_a_file_verifies_as_people_save_it_or_says_why_not(cli, log):
    line, file = saved(log), Path("log.jsonl")
    text = file.read_text()
    file.write_text("\n" + text.replace("\n", " \r\n\r\n").rstrip(), encoding="utf-8-sig")
    assert cli.ok(line)["entries"] == 6
    for content, because in [
        (text.encode("utf-16"), "not UTF-8"),
        (text.encode()[:-9], "line 6"),
        (b"\n", "no audit entries"),
    ]:
        file.write_bytes(content)
        assert because in cli.refused(line)
