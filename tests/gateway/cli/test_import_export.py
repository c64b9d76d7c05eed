"""`memories import` and `memories export`, against a Center on a socket."""

import base64
import json
import os
import pty
import secrets
import stat
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec import structs

from center.access.members import NewMember
from center.client import CenterClient
from center.errors import Unavailable
from center.transfer.operations import Export, Import
from gateway.cli.main import memories
from tests.support import center_cli, needs
from tests.support.api import ADMIN, serve_api
from tests.support.exports import (
    FILES,
    MARCH_1,
    MARCH_2,
    NOTION,
    OBSIDIAN,
    PNG,
    write_folder,
    zipped,
)

cli = center_cli.cli
SOURCES = {
    "agentmemory.json": ("agentmemory", 4),
    "memory.jsonl": ("mcp-memory", 2),
    "mem0.json": ("mem0", 1),
    "service.json": ("mcp-memory-service", 1),
    "list.txt": ("list", 4),
    "notes": ("markdown", 5),
    "notion.zip": ("markdown", 4),
}


@dataclass
class Member:
    url: str
    token: str

    @property
    def variables(self):
        return {"MEMORIES_CENTER_URL": self.url, "MEMORIES_CENTER_TOKEN": self.token}

    def run(self, *arguments):
        line = [str(argument) for argument in arguments]
        return CliRunner().invoke(memories, line, env=self.variables, catch_exceptions=False)

    def ok(self, *arguments):
        result = self.run(*arguments)
        assert (result.exit_code, result.stderr) == (0, ""), result.output
        return json.loads(result.stdout)

    def refused(self, *arguments):
        result = self.run(*arguments)
        assert (result.exit_code, result.stdout) == (1, ""), result.output
        return result.stderr

    def imports(self, *arguments):
        report = self.ok("import", *arguments)
        return report["added"], report["revised"], report["unchanged"]

    def rpc(self, op, **fields):
        with CenterClient(self.url, self.token) as client:
            return client.rpc({"op": op, **fields})

    def records(self):
        with CenterClient(self.url, self.token) as client:
            return client.run(Export()).records

    def by_title(self):
        return {record.title or record.body: record for record in self.records()}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serve_api(tmp_path_factory.mktemp("center")) as api:
        yield api.url


@pytest.fixture
def join(cli, url, tmp_path):
    """Gives a member of a new vault, in a working folder that holds every source."""
    write_folder(tmp_path, FILES | {"notion.zip": zipped(NOTION)})
    write_folder(tmp_path / "notes", OBSIDIAN)

    def member(scope="allow_all"):
        with CenterClient(url, ADMIN) as admin:
            name = f"v{secrets.token_hex(4)}"
            return Member(url, admin.add_member(NewMember(name, scope, id=name)).token)

    return member


@pytest.fixture
def me(join):
    return join()


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_is_detected_previewed_imported_and_not_added_twice(me, source):
    format, count = SOURCES[source]
    preview = me.ok("import", source, "--dry-run")
    assert (preview["format"], preview["added"], me.records()) == (format, count, [])
    assert me.ok("import", source) == preview | {"dry_run": False}
    stored = me.records()
    assert me.imports(source, "--format", format.upper()) == (0, 0, count)
    assert me.records() == stored and len(stored) == count


def test_dates_tags_links_and_attachments_reach_the_vault(me):
    skipped = me.ok("import", "notes")["skipped"]
    assert skipped[0] == {"item": ".obsidian", "why": "Hidden files and folders are not imported."}
    found = me.by_title()
    kyoto = me.rpc("read", asset=found["Kyoto"].id)
    assert (kyoto["created_at"], kyoto["updated_at"]) == (MARCH_1, MARCH_2)
    assert kyoto["tags"] == ["travel", "japan", "autumn"]
    assert kyoto["links"] == [found["Ada"].id, found["map.png"].id]
    assert base64.urlsafe_b64decode(found["map.png"].body) == PNG
    assert me.rpc("search", query="autumn")["results"][0]["id"] == found["Kyoto"].id


def test_only_a_note_whose_source_changed_is_revised(me):
    me.imports("notes")
    ada = me.by_title()["Ada"].id
    write_folder(Path("notes"), {"People/Ada.md": "Moved", "New.md": "Hello"})
    os.utime("notes/Tea.md", (1, 1))
    assert me.imports("notes") == (1, 1, 4)
    assert me.rpc("read", asset=ada)["body"] == "Moved"
    assert len(me.rpc("history", asset=ada)["revisions"]) == 2


def test_project_and_private_apply_to_everything(me):
    me.imports("notes", "--project", "Travel", "--private")
    assert {(each.project, each.private) for each in me.records()} == {("Travel", True)}
    assert me.rpc("search", query="autumn")["results"] == []


def test_what_the_vault_skips_is_reported(me):
    me.imports("mem0.json")
    me.rpc("delete", asset=me.records()[0].id)
    (skipped,) = me.ok("import", "mem0.json")["skipped"]
    assert skipped["item"] == "Is vegetarian" and "in the trash, restore it" in skipped["why"]


def test_a_refusal_is_one_line_and_changes_nothing(me, join):
    Path("cut.jsonl").write_text(FILES["memory.jsonl"][:-9])
    Path("\x1b[2J.zip").write_bytes(zipped({"Good.md": "Tea", "../Bad.md": "Tea"}))
    assert me.refused("import", "cut.jsonl").startswith("cut.jsonl: It is cut short")
    assert me.refused("import", "\x1b[2J.zip").startswith("\\x1b[2J.zip: Its entry '../Bad.md'")
    assert "needs read and write" in join("read").refused("import", "list.txt")
    assert me.records() == [] and not Path("../Bad.md").exists()


def failing_after(monkeypatch, kind, calls):
    run, allowed = CenterClient.run, iter(range(calls))

    def failing(client, operation):
        if isinstance(operation, kind) and next(allowed, None) is None:
            raise Unavailable("The line dropped.")
        return run(client, operation)

    monkeypatch.setattr(CenterClient, "run", failing)


def test_what_was_cut_off_can_be_run_again(me, monkeypatch):
    Path("long.txt").write_text("\n".join(f"Fact {number}" for number in range(1001)))
    with monkeypatch.context() as patch:
        failing_after(patch, Import, 2)
        assert "stopped after 500 of 1,001 items" in me.refused("import", "long.txt")
    assert me.imports("long.txt") == (501, 0, 500)
    before = set(Path().iterdir())
    with monkeypatch.context() as patch:
        failing_after(patch, Export, 1)
        assert "The line dropped" in me.refused("export", "all.jsonl")
    assert set(Path().iterdir()) == before
    assert me.ok("export", "all.jsonl")["exported"] == 1001


@pytest.mark.parametrize("format", ["jsonl", "markdown"])
def test_export_then_import_gives_the_same_current_content(me, join, format):
    for source in SOURCES:
        me.imports(source)
    for title in ("../../Escape", "CON", "same", "SAME", ".hidden"):
        me.rpc("put", content={"title": title, "body": "---\r\na: 1\n---\n\0", "private": True})
    me.rpc("type_create", name="Book", fields=[{"name": "pages", "kind": "number"}])
    me.rpc("card_create", type="Book", values={"pages": 3})
    ada = me.rpc("persona_card", title="Persona")["asset"]
    me.rpc("persona_world_set", asset=ada, world={"day": "2024-03-01", "on": [None, 1.5, "no"]})
    me.rpc("credential_set", title="Bank", secret="hunter2-hunter2")
    report, other = me.ok("export", "out", "--format", format), join()
    assert report["left_behind"] == {"credentials": 1}
    assert "History, hooks, chats and credentials stay behind" in report["note"]
    for path in (Path("out"), *Path("out").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert path.is_dir() or b"hunter2" not in path.read_bytes()
    assert other.imports("out") == (report["exported"], 0, 0) == (30, 0, 0)
    assert me.imports("out") == other.imports("out") == (0, 0, 30)

    def content(member):
        records = member.records()
        placed = (structs.replace(r, id=None) if r.part else r for r in records)
        return sorted(map(repr, placed))

    assert content(other) == content(me)


def test_a_note_edited_in_an_exported_folder_revises_the_vault(me):
    me.imports("notes")
    me.ok("export", "out", "--format", "markdown")
    Path("out/Ada.md").write_text(Path("out/Ada.md").read_text() + " And figs.")
    assert me.imports("out") == (0, 1, 4)
    assert me.by_title()["Ada"].body.endswith("And figs.")


def test_an_export_overwrites_nothing(me):
    assert "exists already" in me.refused("export", "list.txt")
    assert "is not a folder" in me.refused("export", "list.txt", "--format", "markdown")
    assert "does not exist" in me.refused("export", "nowhere/all.jsonl")
    assert Path("list.txt").read_text() == FILES["list.txt"]


def test_a_terminal_gets_a_progress_bar_and_a_readable_report(me):
    screen, terminal = pty.openpty()
    line = [Path(sys.executable).with_name("memories"), "import", "notes"]
    variables = me.variables | {"HOME": str(Path.cwd()), "TERM": "xterm", "LANG": "C.UTF-8"}
    with subprocess.Popen(line, stdout=terminal, stderr=terminal, env=variables) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
            while chunk := output.read(4096):
                shown += chunk
    assert process.returncode == 0, shown
    for part in ("Importing", "━", "5/5", "Added", ".trash: Hidden files"):
        assert part in shown.decode()


@pytest.fixture(scope="module")
def real_exports():
    return needs.data("imports")


@pytest.mark.parametrize(
    ("name", "count", "title", "links"),
    [
        ("agentmemory.json", 8, "Meeting at the café in Zürich", []),
        ("obsidian", 49, "Out of Control", ["Books", "out-of-control.jpg", "Kevin Kelly"]),
        ("notion.zip", 9, "Get Started", ["Untitled Database", "Example sub page"]),
        ("mcp-memory-service.json", 3, "", []),
    ],
)
def test_a_real_export_comes_in_whole(real_exports, me, name, count, title, links):
    report = me.ok("import", real_exports / name)
    assert (report["added"], report["warnings"]) == (count, [])
    records = {record.id: record for record in me.records()}
    assert all(link in records for record in records.values() for link in record.links)
    record = next(each for each in records.values() if each.title == title)
    assert [records[link].title for link in record.links] == links


def test_a_script_is_warned_of_a_name_that_would_overwrite_or_double(me, tmp_path):
    write_folder(tmp_path / "home/Plans", {"May.md": "Paint the door"})
    write_folder(tmp_path / "work/Plans", {"May.md": "Ship it"})
    write_folder(tmp_path / "Copy", {"May.md": "Paint the door"})

    def warnings(*arguments):
        return [each["why"] for each in me.ok("import", *arguments)["warnings"]]

    assert warnings("home/Plans") == warnings("home/Plans") == []
    assert "--name Plans avoids doubles" in warnings("Copy", "--dry-run")[0]
    assert warnings("work/Plans", "--name", "Plans", "--dry-run") == []
    assert "--name 'Plans 2' keeps" in warnings("work/Plans")[0]
    assert me.by_title()["May"].body == "Ship it"


def test_a_terminal_is_asked_before_another_source_is_overwritten(me, tmp_path):
    write_folder(tmp_path / "home/Plans", {"May.md": "Paint the door"})
    write_folder(tmp_path / "work/Plans", {"May.md": "Ship it"})
    me.imports("home/Plans")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    line = [Path(sys.executable).with_name("memories"), "import", "work/Plans"]
    pipes = {"stdin": terminal, "stdout": terminal, "stderr": subprocess.PIPE}
    done = subprocess.run(line, env=os.environ | me.variables, timeout=60, check=False, **pipes)
    shown = (os.read(keyboard, 65536) + done.stderr).decode()
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 1 and "all the same?" in shown
    assert me.by_title()["May"].body == "Paint the door"


def test_an_older_server_can_be_left_and_says_why_it_takes_no_import(me, monkeypatch):
    me.imports("list.txt")
    run = CenterClient.run

    def older(client, operation):
        if getattr(operation, "origins", False) or getattr(operation, "source", ""):
            return client.rpc({"op": operation.op(), "unknown": True})
        reply = run(client, operation)
        return structs.replace(reply, view=None) if isinstance(operation, Export) else reply

    monkeypatch.setattr(CenterClient, "run", older)
    assert me.ok("export", "all.jsonl")["exported"] == 4
    assert "--format jsonl" in me.refused("export", "out", "--format", "markdown")
    assert "server is older" in me.refused("import", "list.txt")
