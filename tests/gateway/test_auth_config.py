from pathlib import Path

import pytest

from gateway.cli.account_flags import with_account_flags
from gateway.config.auth_config import read_auth_config
from gateway.config.settings import Settings, a_backend, a_center
from gateway.errors import BadSettings

EXAMPLE = Path(__file__).parents[2] / "auth.example.toml"
VARIABLE = "MEMORIES_CENTER_AUTH_CONFIG"
SMTP = '[smtp]\nhost = "smtp.test"\nfrom = "a@example.com"\n'


def test_the_example_is_valid_however_an_editor_saves_it(tmp_path):
    saved = tmp_path / "auth.toml"
    saved.write_bytes(b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    for path in (EXAMPLE, saved):
        config = read_auth_config(path, {"MEMORIES_CENTER_SMTP_PASSWORD": "hunter2"})
        assert config.registration_enabled and config.smtp.password == "hunter2"
        assert "hunter2" not in repr(config)


def test_an_empty_file_allows_sign_in_and_no_registration(tmp_path):
    (tmp_path / "auth.toml").touch()
    assert read_auth_config(tmp_path / "auth.toml", {}).model_dump() == {
        "registration_enabled": False,
        "registration_mode": "email",
        "max_accounts": 10_000,
        "max_vault_mib": 256,
        "smtp": None,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read"),
        ("max_accounts = 1".encode("utf-16"), "not UTF-8"),
        ("registration_enabled = yes", "not TOML"),
        ('registration_enabled = "false"', "registration_enabled"),
        ("registration_enable = true", "registration_enable: there is no such key"),
        ('registration_mode = "phone"', "registration_mode"),
        ("max_vault_mib = 0", "max_vault_mib"),
        ("[smtp]", "smtp.host"),
        (SMTP + 'tls = "none"', "smtp.tls"),
        (SMTP + "port = 0", "smtp.port"),
        (SMTP + 'password = "hunter2"', "smtp.password: there is no such key"),
        (SMTP + 'username = "ada"', "both username and password_env"),
        (SMTP + 'username = "ada"\npassword_env = "hunter2"', "is not set"),
        (SMTP + 'ca_file = "auth.toml"', "ca_file"),
        (SMTP.replace("a@example.com", "Memories"), "smtp.from"),
        (SMTP.replace("a@", "a@example.com, b@"), "smtp.from"),
        (SMTP.replace(".com", r".com\n"), "smtp.from"),
    ],
)
def test_an_invalid_file_stops_the_start_with_one_line_and_no_secret(tmp_path, text, cause):
    path = tmp_path / "auth.toml"
    if text:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(BadSettings, match=f"^{VARIABLE}: [^\n]*{cause}[^\n]*$") as refusal:
        Settings.load({VARIABLE: str(path)})
    assert "hunter2" not in str(refusal.value)


def test_accounts_need_vaults():
    assert "accounts need vaults" in str(list(a_backend({VARIABLE, "AGENTMEMORY_URL"})))
    assert "to have accounts" in str(list(a_center({VARIABLE})))


def test_the_config_flag_replaces_its_variable_and_origins_add_to_theirs():
    origins = "MEMORIES_CENTER_WEB_ORIGINS"
    variables = {VARIABLE: "a.toml", origins: "https://a.test"}
    assert with_account_flags(variables, None, ()) == variables
    assert with_account_flags(variables, "b.toml", ["https://b.test"]) == {
        VARIABLE: "b.toml",
        origins: "https://a.test,https://b.test",
    }
