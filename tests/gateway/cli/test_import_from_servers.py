"""`memories import --from-agentmemory`, and importing again what an earlier version misread."""

import json
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.gateway.cli import test_import_export, test_terminal
from tests.support import center_cli
from tests.support.exports import MEMORY_SERVICE
from tests.support.upstream import Reply, Upstream, hangs_up

cli, person = center_cli.cli, test_terminal.person
url, join, me = test_import_export.url, test_import_export.join, test_import_export.me
SECRET = "the-secret-of-agentmemory"
SESSIONS = [{"id": f"s{n}", "project": f"p{n % 2}"} for n in range(9)]
OBSERVATIONS = {
    f"s{n}": [{"id": f"o{n}", "sessionId": f"s{n}", "narrative": f"Saw {n} " + "x" * 500}]
    for n in range(9)
}
SUMMARY = {"sessionId": "s0", "project": "p0", "narrative": "A good day"}
EXPORT = {
    "version": "0.9.29",
    "sessions": SESSIONS,
    "observations": OBSERVATIONS,
    "memories": [{"id": f"m{n}", "content": f"Fact {n} " + "y" * 500} for n in range(5)],
    "summaries": [SUMMARY],
    "lessons": [{"id": "l1", "content": "Pin versions"}],
    "semanticMemories": [{"id": "f1", "fact": "Prices are in cents"}],
}
COUNT = 17


class AgentMemory(Upstream):
    """Pages and refuses as AgentMemory 0.9.29 does, with `limit` bytes for its 15 MiB."""

    def __init__(self):
        super().__init__()
        self.limit, self.reply = 10**6, self.answer

    def answer(self, handler):
        if handler.headers.get("authorization") != f"Bearer {SECRET}":
            return Reply({"error": "unauthorized"}, 401)(handler)
        parts = urlsplit(handler.path)
        route, query = parts.path.removeprefix("/agentmemory/"), dict(parse_qsl(parts.query))
        body = self.body(route, query)
        if len(json.dumps(body)) <= self.limit:
            return Reply(body)(handler)
        if route == "export":
            return Reply({"success": False, "oversized": True})(handler)
        return Reply(status=500)(handler)

    def body(self, route, query):
        start = int(query.get("offset", 0))
        end = start + int(query.get("maxSessions") or query.get("limit", 50))
        page = {
            "sessions": SESSIONS[start:end],
            "observations": {each["id"]: OBSERVATIONS[each["id"]] for each in SESSIONS[start:end]},
            "pagination": {"offset": start, "total": 9, "hasMore": end < 9},
        }
        return {
            "export": EXPORT | page,
            "memories": {"memories": EXPORT["memories"][start:end], "total": 5},
            "sessions": {"sessions": [SESSIONS[0] | {"summary": SUMMARY}, *SESSIONS[1:]]},
            "observations": {"observations": OBSERVATIONS.get(query.get("sessionId"))},
            "lessons": {"lessons": EXPORT["lessons"]},
            "semantic": {"semantic": EXPORT["semanticMemories"]},
        }.get(route, {route: []})


@pytest.fixture
def source(cli, monkeypatch):
    monkeypatch.setenv("AGENTMEMORY_SECRET", SECRET)
    with AgentMemory().running() as server:
        yield server


@pytest.mark.parametrize(
    ("limit", "is_by_lists"), [(10**6, False), (5000, False), (1500, True)], ids=str
)
def test_everything_arrives_with_the_ids_of_a_file_import(me, source, limit, is_by_lists):
    source.limit = limit
    line = ("import", "--from-agentmemory", f"{source.url}/")
    preview = me.ok(*line, "--dry-run")
    assert (preview["added"], preview["skipped"], preview["warnings"]) == (COUNT, [], [])
    assert me.records() == []
    assert me.ok(*line) == preview | {"dry_run": False}
    assert any("/lessons" in each.path for each in source.requests) == is_by_lists
    assert {each.project for each in me.records() if each.body.startswith("Saw 7")} == {"p1"}
    Path("whole.json").write_text(json.dumps(EXPORT))
    assert me.imports("whole.json") == me.imports(*line[1:]) == (0, 0, COUNT)


def test_it_works_with_a_login(person, source):
    person.login()
    assert person.ok("import", "--from-agentmemory", source.url)["added"] == COUNT
    assert "Pin versions" in person.recalled("versions")


def test_a_redirect_is_not_followed(me, source):
    with Upstream().running() as other:
        source.reply = Reply(status=307, headers={"location": f"{other.url}/agentmemory/export"})
        assert "redirects" in me.refused("import", "--from-agentmemory", source.url)
    assert other.requests == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"error": SECRET}, 401), "Set AGENTMEMORY_SECRET"),
        (Reply({"success": False, "error": SECRET}), "refused to give"),
        (Reply(status=404), "HTTP 404"),
        (Reply(status=500), "HTTP 500"),
        (Reply(b"<html>"), "not valid JSON"),
        (Reply({"hello": 1}), "no list of"),
        (Reply(EXPORT | {"pagination": {"hasMore": True}}), "no new ones"),
        (hangs_up, "did not arrive"),
    ],
)
def test_a_failure_names_its_cause_but_never_the_secret(me, source, reply, cause):
    source.reply = reply
    said = me.refused("import", "--from-agentmemory", source.url)
    assert cause in said and SECRET not in said and me.records() == []


def test_the_secret_is_not_taken_from_the_address_or_sent_in_the_clear(me, source, monkeypatch):
    said = me.refused("import", "--from-agentmemory", source.url.replace("//", f"//a:{SECRET}@"))
    assert "AGENTMEMORY_SECRET" in said and SECRET not in said
    monkeypatch.setattr("gateway.cli.agentmemory_export.LOOPBACK_HOSTS", ())
    assert "in the clear" in me.refused("import", "--from-agentmemory", source.url)
    assert source.requests == []
    monkeypatch.setenv("AGENTMEMORY_URL", source.url)
    assert me.imports("--from-agentmemory", source.url) == (COUNT, 0, 0)


def test_exactly_one_source_is_needed(me, source):
    for line in ((), ("list.txt", "--from-agentmemory", source.url)):
        result = me.run("import", *line)
        assert result.exit_code == 2 and "either PATH or" in result.stderr


def test_a_dashboard_export_that_was_read_as_mem0_is_corrected_and_not_doubled(me):
    kept, deleted = MEMORY_SERVICE["memories"][0], {"content": "Deploy on Fridays"}
    Path("dash.json").write_text(json.dumps({"export_date": "", "memories": [kept, deleted]}))
    assert me.imports("dash.json", "--format", "mem0") == (2, 0, 0)
    before = me.by_title()
    me.rpc("delete", asset=before["Deploy on Fridays"].id)
    assert me.imports("dash.json") == (0, 1, 0)
    (record,) = me.records()
    assert record.id == before["Deploy on Tuesdays"].id
    assert (record.category, record.project) == ("note", "shop")
    assert me.imports("dash.json") == me.imports("service.json") == (0, 0, 1)


@pytest.mark.parametrize(
    ("mark", "old_format"), [("export_metadata", "mcp-memory-service"), ("export_date", "mem0")]
)
def test_a_no_break_space_doubles_nothing_from_mcp_memory_service(me, mark, old_format):
    def added(text):
        Path("a.json").write_text(json.dumps({mark: "", "memories": [{"content": text}]}))
        return me.imports("a.json")[0]

    old = "Ten\u00a0km"
    me.rpc(
        "import", records=[{"key": f"{old_format}:{sha256(old.encode()).hexdigest()}", "body": old}]
    )
    assert [added(text) for text in (old, "Two km", "Two\u00a0km")] == [0, 1, 0]
