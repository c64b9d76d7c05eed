"""The memory commands and the login, against a gateway on a socket."""

import json
import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from gateway.cli import environment
from gateway.cli.login_tokens import LoginFile
from gateway.cli.main import memories
from gateway.cli.memory_server import ServerError, find_server, project_of
from tests.support import center_cli
from tests.support.exports import PNG, write_folder
from tests.support.served_site import ServedSite, serve_site
from tests.support.site import DELETE, EMAIL, PASSWORD, READ, WRITE
from tests.support.visitors import owner_of

cli = center_cli.cli
TOKEN = "a-member-token-of-at-least-32-characters"
EVERYTHING = [READ, WRITE, DELETE, "memory:transfer"]


@dataclass
class Person:
    served: ServedSite
    monkeypatch: pytest.MonkeyPatch

    def run(self, *line, typed=None, **variables):
        return CliRunner().invoke(memories, line, typed, variables, catch_exceptions=False)

    def ok(self, *line, **given):
        result = self.run(*line, **given)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def refused(self, *line, **given):
        result = self.run(*line, **given)
        assert result.exit_code == 1, result.output
        return result.stderr

    def consent(self, page, scopes=EVERYTHING, decision="allow"):
        answer = {"email": EMAIL, "password": PASSWORD, "scopes": scopes, "decision": decision}
        return self.served.run(self.served.site.browser.authorize, page, **answer)

    def login(self, **answer):
        def browser(page):
            back = self.consent(page, **answer)
            assert httpx.get(back.replace("state=", "state=x"), trust_env=False).status_code == 404
            return httpx.get(back, trust_env=False).is_success

        self.monkeypatch.setattr("webbrowser.open", browser)
        return self.run("login", f"{self.served.url}/mcp")

    def recalled(self, *line, **given):
        return [each["content"] for each in self.ok("recall", *line, **given)["results"]]

    def connections(self):
        site = self.served.site
        found = self.served.run(site.services.oauth.connections.established)
        return [each for each in found if each.is_live(site.clock())]


@pytest.fixture
def person(cli, tmp_path_factory, monkeypatch):
    grants = {"MEMORIES_CENTER_GRANTS": f"{TOKEN}:allow_all:default"}
    with serve_site(tmp_path_factory.mktemp("site"), **grants) as served:
        yield Person(served, monkeypatch)


def git(*line):
    settings = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *settings, *line], check=True, capture_output=True)


def on_a_terminal(*line):
    reading, writing = os.openpty()
    with os.fdopen(reading, "rb", 0) as screen, os.fdopen(writing, "wb") as output:
        subprocess.run(
            [Path(sys.executable).with_name("memories"), *line], stdout=output, check=True
        )
        return screen.read(65536).decode()


def test_a_checkout_is_named_after_its_remote_else_its_top_folder(cli, tmp_path):
    assert project_of(tmp_path) == ""
    git("init", "books")
    git("-C", "books", "commit", "--allow-empty", "-m", "first")
    git("-C", "books", "worktree", "add", "../feature")
    (deep := tmp_path / "feature/src/deep").mkdir(parents=True)
    assert project_of("books") == project_of(deep) == "books"
    git("-C", "books", "remote", "add", "fork", "https://example.com/me/forked")
    assert project_of(deep) == "forked"
    for url in (
        "git@example.com:me/ledgerly.git",
        "https://me:secret@example.com/me/ledgerly.git/",
        "example.com:ledgerly",
        "/srv/a#b/ledgerly/.git",
    ):
        git("-C", "books", "config", "remote.origin.url", url)
        assert project_of("books") == project_of(deep) == "ledgerly"


def test_save_recall_context_and_forget_in_a_checkout(person, monkeypatch):
    person.login()
    git("init", "ledgerly")
    person.ok("save", "Payroll uses MySQL", "--project", "payroll")
    monkeypatch.chdir("ledgerly")
    old = person.ok("save", "We", "use", "SQLite", "--type", "decision", "--tag", "db")["memory"]
    assert old["project"] == "ledgerly"
    new = person.ok("save", typed="We use PostgreSQL\n")["memory"]
    again = person.ok("save", "We use PostgreSQL", "--supersedes", old["id"])
    assert (again["memory"]["id"], again["superseded"]) == (new["id"], [old["id"]])
    assert person.recalled("*") == ["We use PostgreSQL"]
    assert person.recalled("*", "--tag", "db", "--include-outdated") == ["We use SQLite"]
    assert person.recalled("payroll", "--project", "") == ["Payroll uses MySQL"]
    context = json.dumps(person.ok("context"))
    assert "PostgreSQL" in context and "MySQL" not in context
    assert "0" * 32 in person.refused("forget", new["id"], "0" * 32)
    assert person.recalled("*") == []
    person.ok("save", "Commit messages are imperative", "--project", "")
    assert person.recalled("commit message style") == ["Commit messages are imperative"]
    assert "empty" in person.refused("save", " ")
    assert "UTF-8" in person.refused("save", "-", typed=b"\xff")


def test_a_terminal_gets_lines_in_which_text_stays_text(person):
    person.login()
    saved = person.ok("save", "Tea \x1b[2J is green\nand hot")["memory"]["id"]
    shown = on_a_terminal("recall", "tea")
    assert saved in shown and "Tea \\x1b[2J is green\r\n    and hot" in shown


def test_a_terminal_is_told_of_a_close_project_but_of_no_tool(person):
    person.login()
    person.ok("save", "Amounts are in cents", "--project", "ledgerly")
    shown = on_a_terminal("save", "Routes are versioned", "--project", "ledgerly-api")
    assert 'close to ["ledgerly"]' in shown and "memory_update" not in shown


def test_which_server_is_used(person):
    url = person.served.url
    assert "memories login URL" in person.refused("recall", "tea")
    assert f"memories login {url}" in person.refused("recall", "tea", MEMORIES_CENTER_URL=url)
    person.ok("save", "tea", MEMORIES_CENTER_URL=url, MEMORIES_CENTER_TOKEN=TOKEN)
    settings = f"MEMORIES_CENTER_URL={url}\nMEMORIES_CENTER_TOKEN={TOKEN}\n"
    Path(".env").write_text(settings)  # A checkout's own file chooses nothing.
    assert "Which server?" in person.refused("recall", "tea")
    environment.quickstart_folder().mkdir(exist_ok=True)
    Path(".env").rename(environment.quickstart_folder() / ".env")
    assert person.recalled("tea", DATABASE_URL="postgresql:///of-my-project") == ["tea"]
    person.login(scopes=[READ])
    assert "needs write" in person.refused("save", "coffee")
    assert "Import and export" in person.refused("export", "out.jsonl")
    other = url.replace("127.0.0.1", "localhost")  # No stored token goes to another address.
    assert f"login {other}" in person.refused("recall", "tea", MEMORIES_CENTER_URL=other)
    assert f"login {other}" in person.refused("export", "out.jsonl", "--center-url", other)
    assert f"own address is {url}" in person.refused("login", other)
    person.run("logout")
    person.ok("save", "coffee")


def test_a_login_is_one_connection_until_logout(person):
    assert "denied" in person.login(decision="deny").stderr
    assert "recall, context, save, forget, import, export" in person.login().stdout
    assert "use: recall, context." in person.login(scopes=[READ]).stdout
    (connection,) = person.connections()
    owner = person.served.run(owner_of, person.served.site)
    assert connection.client_name in person.served.run(owner.get, "/app/connections").text
    path = LoginFile().path
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    kept = path.read_bytes()
    assert "Logged out" in person.run("logout").stdout
    assert not path.exists() and not person.connections()
    assert "not logged in" in person.run("logout").stdout
    path.write_bytes(kept)
    assert "login has ended" in person.refused("recall", "tea")
    path.write_text("{")
    assert "cannot be read" in person.refused("recall", "tea")


def test_a_machine_without_a_browser_pastes_the_address(person):
    line = [Path(sys.executable).with_name("memories"), "login", person.served.url, "--no-browser"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, text=True, **pipes) as process:
        page = next(each for each in process.stderr if re.match("http", each)).strip()
        printed, _ = process.communicate(f"a wrong paste\n{person.consent(page)}\n")
    assert "Logged in" in printed
    assert person.recalled("*") == []


def test_parallel_callers_renew_the_token_once(person):
    person.login()
    (before,) = person.connections()
    person.served.site.clock.advance(2 * 3600)
    with ThreadPoolExecutor(8) as pool:  # Each opens the lock file itself, as a process would.
        replies = pool.map(lambda _: find_server().call("memory_recall", {"query": "*"}), range(8))
        assert [reply["results"] for reply in replies] == [[]] * 8
    assert [each.generation for each in person.connections()] == [before.generation + 1]


def test_import_and_export_with_a_login_leave_out_what_is_private(person, tmp_path):
    member = {"MEMORIES_CENTER_URL": person.served.url, "MEMORIES_CENTER_TOKEN": TOKEN}
    Path("diary.txt").write_text("- I see a therapist\n")
    person.ok("import", "diary.txt", "--private", **member)
    write_folder(tmp_path / "notes", {"Tea.md": "Green tea ![[cup.png]]", "cup.png": PNG})
    assert "memories login URL" in person.refused("import", "notes")
    person.login()
    person.served.site.clock.advance(2 * 3600)
    first = person.ok("import", "notes")
    assert (first["added"], len(first["skipped"])) == (1, 1)
    assert person.ok("import", "notes")["unchanged"] == 1
    assert "as private" in person.refused("import", "notes", "--private")
    assert "private notes and files" in person.ok("export", "out.jsonl")["note"]
    exported = Path("out.jsonl").read_text()
    assert "Green tea" in exported and "therapist" not in exported
    assert person.ok("export", "all.jsonl", **member)["exported"] == 2


def test_a_token_never_crosses_a_network_in_the_clear(cli, monkeypatch):
    monkeypatch.setenv("MEMORIES_CENTER_URL", "http://memories.invalid")
    monkeypatch.setenv("MEMORIES_CENTER_TOKEN", TOKEN)
    with pytest.raises(ServerError, match="starts with https"):
        find_server().call("memory_recall", {"query": "*"})
