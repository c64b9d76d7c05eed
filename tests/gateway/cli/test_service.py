"""No service is really installed: HOME is temporary, and PATH holds only stand-ins."""

import os
import plistlib
import shlex
import subprocess
import sys

import pytest

from gateway.cli import service
from gateway.cli.service.launchd import Launchd
from tests.support import needs
from tests.support.program import Program, wait_until

SECRET = "a-secret-that-no-service-file-may-hold"
AWKWARD = """my 100%h $HOME "vault"; it's \\n <&> 记忆"""
_STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >> "$HOME/calls"
case "${0##*/} $*" in
  *"${REFUSED:-nothing is}"*) echo "Access denied" >&2; exit 1;;
  "launchctl bootstrap"*) echo yes > "$HOME/loaded";;
  "launchctl bootout"*) : > "$HOME/loaded";;
  "launchctl print"*) test -s "$HOME/loaded";;
esac
"""


class Machine:
    def __init__(self, home, run):
        self.home, self._run = home, run
        self.unit = home / "systemd/user/memories.service"
        self.data = home / AWKWARD
        self.data.mkdir()
        (self.data / ".env").write_text(f"AUTH_SECRET={SECRET}\n")
        (self.data / "oauth.sqlite").touch()
        (home / "bin").mkdir()
        for name in ("systemctl", "loginctl", "launchctl"):
            (home / "bin" / name).write_text(_STAND_IN)
            (home / "bin" / name).chmod(0o700)

    async def install(self, **variables):
        return await self.service("install", "--data", self.data, **variables)

    async def service(self, *arguments, **variables):
        (self.home / "calls").write_text("")
        return await self._run("service", *arguments, PATH=str(self.home / "bin"), **variables)

    @property
    def calls(self):
        return (self.home / "calls").read_text().splitlines()


@pytest.fixture
def machine(run, tmp_path):
    return Machine(tmp_path, run)


@pytest.fixture
def mac(machine, monkeypatch):
    monkeypatch.setattr(service, "_manager", Launchd)
    return machine


def verified(unit, **variables):
    """Run systemd's own check, which starts nothing."""
    variables |= {"HOME": str(unit.parent), "XDG_RUNTIME_DIR": str(unit.parent), "LANG": "C.UTF-8"}
    command = [needs.program("systemd-analyze"), "--user", "--man=no", "verify", unit]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


async def test_systemd_reads_the_unit_as_it_was_meant(machine, monkeypatch):
    python = machine.home / "50%u $of python"
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    exported = {"HF_HOME": f"/{AWKWARD}", "MEMORIES_CENTER_ADMIN_TOKEN": SECRET}
    installed = await machine.install(**exported)
    assert installed.exit_code == 0 and "does not get MEMORIES_CENTER_ADMIN" in installed.stderr
    assert SECRET not in machine.unit.read_text() + installed.output
    assert machine.calls[-3:] == [
        "systemctl --user enable memories.service",
        "systemctl --user restart memories.service",
        f"loginctl enable-linger {os.getuid()}",
    ]
    assert "memories.service" not in verified(machine.unit)
    read = [line.strip() for line in verified(machine.unit, SYSTEMD_LOG_LEVEL="debug").splitlines()]
    assert f"Environment: HF_HOME=/{AWKWARD}" in read
    command = next(line for line in read if line.startswith("Command Line:") and "gateway" in line)
    words = shlex.split(command.replace("\\$", "$"))[2:]
    # It turns $$ into $ only as it starts the program.
    assert (words[0], words[-1]) == (str(python), f"--data={machine.data}".replace("$", "$$"))


async def test_it_can_be_installed_twice_and_taken_back(machine):
    for _ in range(2):
        assert (await machine.install()).exit_code == 0
    assert (await machine.service("uninstall")).exit_code == 0
    assert machine.calls[0] == "systemctl --user disable --now memories.service"
    assert not any(machine.unit.parent.iterdir()) and (machine.data / ".env").exists()
    assert "No service" in (await machine.service("uninstall")).stdout


async def test_it_says_when_it_will_not_outlast_a_logout(machine):
    installed = await machine.install(REFUSED="enable-linger")
    assert installed.exit_code == 0 and "sudo loginctl enable-linger" in installed.stderr
    assert "starts with this machine" not in installed.output


async def test_what_is_refused_changes_nothing(machine):
    async def refusal(*arguments, **variables):
        refused = await machine.service(*arguments, **variables)
        assert refused.exit_code == 1
        return refused.stderr

    install = ("install", "--data", machine.data)
    assert "No vault is set up" in await refusal("install")
    assert "Access denied" in await refusal(*install, REFUSED="systemctl")
    assert "one line" in await refusal(*install, HF_HOME="/two\nlines")
    assert not machine.unit.exists()
    machine.unit.parent.mkdir(parents=True)
    machine.unit.write_text("[Service]")
    for arguments in (install, ["uninstall"]):
        assert "left untouched" in await refusal(*arguments)
    assert (machine.unit.read_text(), machine.calls) == ("[Service]", [])


async def test_a_launchd_agent_is_installed_replaced_and_removed(mac):
    file = mac.home / "Library/LaunchAgents/local.memories.plist"
    for steps in (["enable", "bootstrap"], ["enable", "bootout", "bootstrap"]):
        assert (await mac.install(AUTH_SECRET=SECRET)).exit_code == 0
        assert [call.split()[1] for call in mac.calls if "print" not in call.split()] == steps
    agent = plistlib.loads(file.read_bytes())
    assert agent["ProgramArguments"][-2:] == ["--unattended", f"--data={mac.data}"]
    assert agent["RunAtLoad"] and agent["Label"] == file.stem and SECRET not in file.read_text()
    assert (await mac.service("uninstall")).exit_code == 0
    assert not file.exists() and not (mac.home / "loaded").read_text()


@pytest.mark.slow
async def test_its_command_serves_the_vault_and_prints_no_secret(mac):
    program = Program(mac.home / "person")
    with program.quickstart() as first:
        first.await_printed("service install")
        assert "A backup is made every 24 h" in first.printed and first.stop() == 0
    mac.data = program.data
    await mac.install(MEMORIES_EMBEDDING_MODEL="none", MEMORIES_BACKUP_HOURS="0")
    agent = plistlib.loads(Launchd().file.read_bytes())
    log = mac.home / "Library/Logs/memories.log"
    variables = {"HOME": str(mac.home), **agent["EnvironmentVariables"]}
    with log.open("w") as output:
        how = {"env": variables, "cwd": "/", "stdout": output, "stderr": output}
        with subprocess.Popen(agent["ProgramArguments"], **how) as process:
            try:
                wait_until(lambda: '"listening"' in log.read_text(), process, log.read_text)
            finally:
                process.terminate()
        program.data.rename(mac.home / "unplugged")
        assert subprocess.run(agent["ProgramArguments"], **how).returncode == 1
    printed, stored = log.read_text(), (mac.home / "unplugged/.env").read_text().splitlines()
    assert f"{first.url}/mcp" in printed and "No vault is set up" in printed
    assert "A backup is made" not in printed and not program.data.exists()
    secrets = [line for line in stored if any(w in line for w in ("SECRET=", "WORD=", "TOKEN="))]
    for secret in (first.password, *(line.partition("=")[2].strip("'") for line in secrets)):
        assert secret not in printed
