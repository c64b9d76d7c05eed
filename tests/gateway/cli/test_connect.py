"""`memories connect` among the settings that a person already has."""

import json
import os
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.cli import environment
from gateway.cli.connect import connect as command
from gateway.cli.connect.json_text import rewritten, without_comments
from tests.support.program import free_port

TOKEN = "the-quickstart-token"
THEIRS = '{"hooks": [{"type": "command", "command": "say done"}]}'
SAVED = {
    "claude": {
        ".claude.json": '{\n  "n": 1.50,\n  "mcpServers": {\n    "x": {"url": "\\u00e9"}\n  }\n}',
        ".claude/settings.json": f'{{\n\t"hooks": {{"SessionStart": [{THEIRS}]}}\n}}\n',
    },
    "codex": {
        ".codex/config.toml": '# Me\nmodel="o"  # é\n\n[mcp_servers.x]\nurl = "u"\n\n[tui]\na=1\n',
        ".codex/hooks.json": f'{{"hooks":{{"SessionStart":[{THEIRS}]}}}}',
    },
    "gemini": {".gemini/settings.json": '// Mine\n{\n    /* a */ "url": "http://x" // é\n}\n'},
    "cursor": {
        ".cursor/mcp.json": '{ "mcpServers": { "x": {} } }',
        ".cursor/hooks.json": '{\n "version": 1,\n "hooks": {\n  "stop": [{"command": "a"}]\n }\n}',
    },
}
AS_SAVED = {
    "plain": lambda text: text.encode(),
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in list(os.environ):
        if name.startswith(("MEMORIES_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    environment.remember_quickstart_folder(tmp_path)
    serve_at(home, "https://tunnel.example")
    return home


def serve_at(home, public_url):
    (home.parent / ".env").write_text(
        f"MEMORIES_CENTER_URL=http://127.0.0.1:{free_port()}\n"
        f"MEMORIES_CENTER_TOKEN={TOKEN}\nPUBLIC_URL={public_url}\n"
    )


def connect(*arguments, status=0):
    done = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def put(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("saved", [*AS_SAVED, None])
@pytest.mark.parametrize("agent", SAVED)
def test_a_dry_run_and_a_repeat_change_nothing_and_removal_restores_every_byte(home, agent, saved):
    for name, text in SAVED[agent].items() if saved else ():
        put(home / name, AS_SAVED[saved](text))
    before = files(home)
    assert "https://tunnel.example/mcp" in connect(agent, "--dry-run")
    assert "nothing to change" in connect(agent, "--remove")
    assert files(home) == before

    assert "give no memories until" in connect(agent)
    connected = files(home)
    written = b"".join(connected.values())
    assert b"https://tunnel.example/mcp" in written and TOKEN.encode() not in written
    assert f"hook {agent} start".encode() in written and b" stop ||" not in written
    for path, old in before.items():
        assert b"\r\n" not in old or b"\n" not in connected[path].replace(b"\r\n", b"")
    assert "nothing to change" in connect(agent) and files(home) == connected

    connect(agent, "--ask-to-save")
    assert b" stop ||" in b"".join(files(home).values())
    connect(agent, "--remove")
    assert files(home) == before


@pytest.mark.parametrize(
    ("agent", "name", "content", "reason"),
    [
        ("claude", ".claude/settings.json", '{"a": 1,,}', "line 1"),
        ("claude", ".claude/settings.json", '{"a": 1} // no', "line 1"),
        ("claude", ".claude/settings.json", "[]", "an object"),
        ("claude", ".claude/settings.json", '{"hooks": []}', '"hooks"'),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": 1}}', "not a list"),
        ("gemini", ".gemini/settings.json", "{}".encode("utf-16"), "UTF-8"),
        ("codex", ".codex/config.toml", "model = ", "line 1"),
        ("codex", ".codex/config.toml", '[mcp_servers.memories]\ncommand = "x"', "another server"),
    ],
)
def test_a_file_that_cannot_be_used_stops_every_change(home, agent, name, content, reason):
    path = put(home / name, content)
    before = files(home)
    said = connect(agent, status=1)
    assert str(path) in said and reason in said and files(home) == before


@pytest.mark.parametrize(
    "config",
    [
        'mcp_servers = { x = { url = "u" } }\n',
        'mcp_servers.x.url = "u"\nmodel = "o"\n',
        '[mcp_servers.x]\nurl = "u"\n[tui]\na = 1\n[mcp_servers.y]\nurl = "v"',
        '[mcp_servers]\nx = { url = "u" }\n[[hooks.Stop]]\nhooks = []\n',
    ],
)
def test_every_spelling_of_a_toml_table_keeps_its_meaning(home, config):
    path, before = put(home / ".codex/config.toml", config), tomllib.loads(config)
    connect("codex")
    after = tomllib.loads(path.read_text())
    assert after["mcp_servers"].pop("memories") and len(after["hooks"].pop("state")) == 2
    assert after == {"hooks": {}} | before
    connect("codex", "--remove")
    assert tomllib.loads(path.read_text()) == before


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(home):
    kept = put(home / "dotfiles/gemini.json", "{}\n")
    kept.chmod(0o640)
    (home / ".gemini").mkdir()
    (link := home / ".gemini/settings.json").symlink_to(kept)
    connect("gemini")
    assert link.is_symlink() and "mcpServers" in kept.read_text()
    assert kept.stat().st_mode & 0o777 == 0o640
    connect("gemini", "--remove")
    assert json.loads(link.read_text()) == {}


def test_a_new_address_replaces_the_old_but_never_inherits_its_headers(home):
    connect("cursor")
    serve_at(home, "https://new.example")
    connect("cursor")
    path = home / ".cursor/mcp.json"
    entry = json.loads(path.read_text())["mcpServers"]["memories"]
    assert entry == {"url": "https://new.example/mcp"}
    path.write_text(json.dumps({"mcpServers": {"memories": entry | {"headers": {"a": "b"}}}}))
    assert "nothing to change" in connect("cursor")
    serve_at(home, "https://third.example")
    assert "another server" in connect("cursor", status=1)


def test_codex_trusts_only_our_hooks_and_a_later_one_of_theirs_keeps_its_trust(home):
    hooks = put(home / ".codex/hooks.json", f'{{"hooks": {{"SessionStart": [{THEIRS}]}}}}')
    config = home / ".codex/config.toml"
    connect("codex")
    ours = {f"{hooks}:session_start:1:0", f"{hooks}:user_prompt_submit:0:0"}
    assert tomllib.loads(config.read_text())["hooks"]["state"].keys() == ours
    edited = json.loads(hooks.read_text())
    edited["hooks"]["SessionStart"].append({"hooks": [{"type": "command", "command": "later"}]})
    hooks.write_text(json.dumps(edited))
    with config.open("a") as file:
        file.write(f'[hooks.state."{hooks}:session_start:2:0"]\ntrusted_hash = "theirs"\n')
    connect("codex", "--remove")
    state = {f"{hooks}:session_start:1:0": {"trusted_hash": "theirs"}}
    assert tomllib.loads(config.read_text()) == {"hooks": {"state": state}}


def test_without_a_server_it_says_how_to_get_one_and_can_still_remove(home):
    connect("claude")
    (home.parent / ".env").unlink()
    assert "memories quickstart" in connect("claude", status=1)
    connect("claude", "--remove")
    assert not (home / ".claude.json").exists()


WORDS = st.text('ab/*",\\\n', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(VALUES, VALUES, st.sampled_from([None, 2]), st.sampled_from(["\n", " // a, b\n"]))
def test_any_json_text_can_be_made_to_hold_any_value(old, new, indent, line_end):
    text = json.dumps({"a": old}, indent=indent).replace("\n", line_end)
    assert json.loads(without_comments(rewritten(text, {"a": new}))) == {"a": new}
