import pytest

from gateway.cli.environment import read_env_file
from gateway.config.settings import TO_SERVE, Settings
from gateway.errors import BadSettings

GOOD = {
    "PUBLIC_URL": "https://memories.test",
    "AUTH_SECRET": "s" * 32,
    "MEMORIES_CENTER_DATA": "/data",
    "MEMORIES_CENTER_VAULT_PASSWORD": "hunter2",
}
BAD = [
    ("PUBLIC_URL", ""),
    ("PUBLIC_URL", "memories.test"),
    ("PUBLIC_URL", "http://memories.test"),
    ("PUBLIC_URL", "https://memories.test/mcp"),
    ("PUBLIC_URL", "https://me:hunter2@memories.test"),
    ("PUBLIC_URL", "https://memories.test:hunter2"),
    ("PUBLIC_URL", 'https://memories".test'),
    ("PORT", "hunter2"),
    ("PORT", "65536"),
    ("AUTH_SECRET", "hunter2"),
    ("DATABASE_URL", "mysql://me:hunter2@db"),
    ("MEMORIES_CENTER_DATA", " "),
    ("ALLOWED_TOOLS", ","),
    ("MCP_RATE_LIMIT", "-1"),
    ("TRUST_PROXY", "hunter2,yes"),
    ("OUTBOUND_CA_FILE", "/hunter2.pem"),
    ("ADMIN_EMAIL", "hunter2"),
    ("ADMIN_PASSWORD", "hunter2"),
]


def load(**changes):
    return Settings.load(GOOD | changes, *TO_SERVE)


def faults(**changes):
    with pytest.raises(BadSettings) as refusal:
        load(**changes)
    assert "hunter2" not in str(refusal.value)
    return sorted(line.partition(":")[0] for line in str(refusal.value).splitlines())


@pytest.mark.parametrize(("name", "value"), BAD)
def test_a_fault_is_one_line_that_names_the_variable_and_no_secret(name, value):
    assert faults(**{name: value}) == [name]


def test_all_faults_are_reported_at_once():
    bad = {name: value for name, value in BAD if name != "DATABASE_URL"}
    assert faults(**bad) == sorted(bad)


def test_a_backend_is_needed_and_needs_both_its_variables():
    no_vault = {"MEMORIES_CENTER_DATA": "", "MEMORIES_CENTER_VAULT_PASSWORD": ""}
    assert faults(**no_vault) == ["No backend is on"]
    assert faults(AGENTMEMORY_URL="http://hunter2.test") == ["AGENTMEMORY_SECRET"]
    assert faults(AGENTMEMORY_SECRET="hunter2") == ["AGENTMEMORY_URL"]
    assert load(MEMORIES_CENTER_DATA="", DATABASE_URL="postgres://db").memories_center_data is None


@pytest.mark.parametrize(
    ("given", "normal"),
    [
        (" HTTPS://Memories.Test:443/ ", "https://memories.test"),
        ("https://memories.test:8443", "https://memories.test:8443"),
        ("http://LOCALHOST:80", "http://localhost"),
        ("http://[::1]:8080/", "http://[::1]:8080"),
    ],
)
def test_the_public_url_is_normalised(given, normal):
    assert load(PUBLIC_URL=given).public_url == normal


def test_empty_is_unset_and_the_alias_gives_way():
    settings = load(PORT="", AUTH_SECRET="", BETTER_AUTH_SECRET="hunter2" * 5)
    assert (settings.port, settings.auth_secret) == (8080, "hunter2" * 5)
    assert "hunter2" not in repr(settings)
    assert load(BETTER_AUTH_SECRET="b" * 32).auth_secret == GOOD["AUTH_SECRET"]


def test_an_env_file_is_read_as_people_save_it(tmp_path):
    path = tmp_path / ".env"
    path.write_bytes(
        '\ufeffPORT=1\r\n\r\n# note\r\nexport host = "é ${PORT}"\r\nEMPTY=\r\n'.encode()
    )
    assert read_env_file(path) == {"PORT": "1", "HOST": "é ${PORT}"}
    path.write_text("PORT=1", encoding="utf-16")
    with pytest.raises(BadSettings, match="UTF-8"):
        read_env_file(path)
