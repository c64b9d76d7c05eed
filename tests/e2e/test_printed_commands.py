"""A command that is printed runs as printed, though `make run` puts nothing on the PATH."""

import os
import re
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support import needs
from tests.support.program import PASSWORD, Program

pytestmark = pytest.mark.slow


def printed(text, word):
    [command] = [each for each in re.findall(r"`([^`]+)`", text) if word in each]
    return command


def shell(program, line, typed=""):
    return subprocess.run(
        ["sh", "-c", line],
        input=typed,
        cwd=program.cwd,
        env={"PATH": os.defpath, "HOME": str(program.home)},
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=120,
    )


def test_the_welcome_adds_claude_for_every_folder_and_puts_the_commands_on_the_path(program):
    with program.quickstart() as server:
        connected = shell(program, printed(server.printed, "connect claude"))
    assert connected.returncode == 0, connected.stderr
    assert f"{server.url}/mcp" in (program.home / ".claude.json").read_text()
    export = printed(server.printed, "PATH")
    assert shell(program, f"{export}; memories --version").returncode == 0


def test_an_error_names_a_command_that_runs_with_the_same_home(tmp_path):
    commands = tmp_path / "it's a bin"
    commands.mkdir()
    program = Program(tmp_path / "home")
    (commands / "memories").symlink_to(program.commands / "memories")
    program.commands, home = commands, tmp_path / "a $home"
    refused = program.run("memories", "device", "hosted", "pair", "--home", home)
    done = shell(program, printed(refused.stderr, "init") + " --backend owner-file")
    assert done.returncode == 0, done.stderr
    assert list(home.iterdir())


def test_a_command_that_is_on_the_path_keeps_its_short_name(program):
    refused = program.run("memories", "status", PATH=str(program.commands))
    assert printed(refused.stderr, "daemon") == "memories daemon"


def test_with_two_quickstarts_a_reset_reaches_the_one_that_printed_it(program):
    first, second = program.home / "first one", program.home / "second"
    for program.data in (first, first, second):
        with program.quickstart() as server:
            if program.data == first:
                welcome = server.printed
            server.stop()
    before = [(each / "oauth.sqlite").read_bytes() for each in (first, second)]
    reset = shell(program, printed(welcome, "seed-admin"), f"{PASSWORD}\n{PASSWORD}\n")
    assert reset.returncode == 0 and str(first) in reset.stdout, reset.stderr
    after = [(each / "oauth.sqlite").read_bytes() for each in (first, second)]
    assert after[0] != before[0] and after[1] == before[1]

    for line in ("seed-admin --reset-password", "memories connections list"):
        unnamed = program.run(*line.split(), ADMIN_PASSWORD=PASSWORD)
        assert unnamed.stderr.count(f"Using the quickstart in {second}") == 1
        assert str(first) in unnamed.stderr


def test_a_reset_in_a_mistyped_folder_is_refused_and_creates_nothing(program):
    refused = program.run("seed-admin", "--reset-password", "--data", program.data)
    assert refused.returncode == 1 and str(program.data) in refused.stderr
    assert not program.data.exists()


def test_an_endpoints_command_beside_a_quickstart_leads_to_it_and_not_to_a_daemon(program):
    with program.quickstart() as server:
        assert '"state": "running"' in program.run("memories", "status").stdout
        said = program.run("memories", "lock").stderr
        assert server.url in said and "memories daemon" not in said
        locked = shell(program, printed(said, "lock"))
        assert locked.returncode == 0 and "locked" in locked.stdout, locked.stderr
    assert "memories daemon" in program.run("memories", "lock").stderr


def test_serve_on_a_quickstarts_settings_loads_the_same_model(program):
    needs.model()
    from huggingface_hub.constants import HF_HUB_CACHE

    with program.quickstart():
        pass
    with program.serve(MEMORIES_EMBEDDING_MODEL="", HF_HUB_CACHE=HF_HUB_CACHE) as server:
        assert ".converted-by-memories" in Path(f"/proc/{server.process.pid}/maps").read_text()
    with program.serve(MEMORIES_EMBEDDING_MODEL="", HF_HUB_OFFLINE="1") as server:
        server.await_printed("keyword search only")


def test_quickstart_remembers_an_auth_config_until_it_is_taken_back(program):
    def sign_up(server):
        return httpx2.get(f"{server.url}/sign-up", trust_env=False).status_code

    config = program.cwd / "auth.toml"
    config.write_text('registration_enabled = true\nregistration_mode = "username"\n')
    with program.quickstart("--auth-config", "auth.toml") as server:
        assert sign_up(server) == 200
    program.cwd = program.home
    with pytest.raises(AssertionError, match="cannot be read"):
        program.quickstart("--auth-config", "mistyped.toml").__enter__()
    with program.quickstart() as server:
        assert sign_up(server) == 200
    with program.quickstart("--auth-config", "") as server:
        assert sign_up(server) == 404
