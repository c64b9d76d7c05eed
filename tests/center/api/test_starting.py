import subprocess

import httpx2
import pytest

from gateway.cli.center_server import center_settings
from gateway.cli.environment import read_env_file
from gateway.errors import BadSettings, CannotStart
from tests.support.api import ACCESS, ADMIN, PASSWORD, STATIC, bearer, open_api
from tests.support.center import on_disk
from tests.support.program import Program, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MEMORIES_CENTER_SECRET", "hunter2"),
        ("MEMORIES_CENTER_ID", "hunter2 corp"),
        ("MEMORIES_CENTER_GRANTS", "hunter2:most"),
        ("MEMORIES_CENTER_GRANTS", "a:hunter2"),
        ("MEMORIES_CENTER_GRANTS", "a:read:hunter2!"),
        ("MEMORIES_CENTER_GRANTS", ":read"),
        ("MEMORIES_CENTER_GRANTS", "hunter2,hunter2"),
        ("MEMORIES_CENTER_GRANTS", "hunter2:r,hunter2:w"),
        ("MEMORIES_CENTER_GRANTS", ADMIN),
    ],
)
async def test_a_fault_is_one_line_that_names_the_variable_and_no_token(tmp_path, name, value):
    with pytest.raises(BadSettings, match=f"^{name}: [^\n]*$") as refusal:
        async with open_api(tmp_path, **{name: value}):
            pass
    assert "hunter2" not in str(refusal.value) and ADMIN not in str(refusal.value)


@pytest.mark.parametrize(
    ("variables", "data", "grants", "fault"),
    [
        ({}, None, (), "MEMORIES_CENTER_SECRET: must be set"),
        (ACCESS, "data", (), "MEMORIES_CENTER_VAULT_PASSWORD: must be set"),
        (ACCESS, None, ("a",), "--grant: needs --data"),
        (ACCESS, None, ("a:most",), "--grant: A scope is one of"),
    ],
)
def test_the_center_alone_says_what_it_lacks(tmp_path, monkeypatch, variables, data, grants, fault):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", variables)
    with pytest.raises(BadSettings, match=fault):
        center_settings(None, data, grants)


async def test_a_broken_audit_chain_stops_the_start(tmp_path):
    async with open_api(tmp_path) as api:
        await api.member("ada")
    on_disk(tmp_path, "UPDATE audit SET timestamp = 0")
    with pytest.raises(CannotStart, match=r"entry 1 was edited.*restore a backup"):
        async with open_api(tmp_path):
            pass


def test_the_center_alone_serves_by_its_flags_and_stops_on_a_signal(tmp_path):
    program, log = Program(tmp_path), tmp_path / "log"
    flags = ["--center-id", "other", "--data", program.data, "--grant", "flagged:w:team"]
    listen = ["--listen", f"https://127.0.0.1:{program.port}"]
    with log.open("w") as stderr:
        process = subprocess.Popen(
            [program.commands / "memories-center", *listen, *flags],
            env=ACCESS | {"MEMORIES_CENTER_VAULT_PASSWORD": PASSWORD},
            cwd=program.cwd,
            stderr=stderr,
        )
    try:
        wait_until(lambda: '"listening"' in log.read_text(), process, log.read_text)
        with httpx2.Client(base_url=f"http://127.0.0.1:{program.port}", trust_env=False) as http:
            assert http.get("/health").json()["center_id"] == "other"
            for token, vault in (("flagged", "team"), (STATIC, "default")):
                assert http.get("/v1/session", headers=bearer(token)).json()["vault"] == vault
    finally:
        process.terminate()
    assert process.wait(60) == 0


def test_quickstart_adds_the_bearers_that_its_folder_lacks(tmp_path):
    program = Program(tmp_path)
    program.data.mkdir()
    (program.data / ".env").write_text(
        "MEMORIES_CENTER_GRANTS=own:r\nMEMORIES_CENTER_URL=http://127.0.0.1:1\n"
    )
    with program.quickstart(MEMORIES_CENTER_GRANTS="exported:w") as server:
        stored = read_env_file(program.data / ".env")
        assert stored["MEMORIES_CENTER_URL"] == server.url
        scopes = {stored["MEMORIES_CENTER_TOKEN"]: "allow_all", "own": "read", "exported": "write"}
        with httpx2.Client(base_url=server.url, trust_env=False) as http:
            for token, scope in scopes.items():
                assert http.get("/v1/session", headers=bearer(token)).json()["scope"] == scope
            operator = bearer(stored["MEMORIES_CENTER_ADMIN_TOKEN"])
            assert "ticket" in http.post("/v1/tickets/unlock", headers=operator).json()
