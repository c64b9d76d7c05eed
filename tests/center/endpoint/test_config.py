import base64

import pytest

from center.endpoint.config import read_config
from center.errors import Invalid
from tests.center.endpoint.machine import CORP, TEAM, table

BOTH = table(CORP) + table(TEAM, "http://127.0.0.1:9191", mode="saas")
KEY = base64.urlsafe_b64decode(CORP.public_key + "=")


def read(folder, saved):
    (folder / "config.toml").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    return read_config(folder)


def test_the_centers_decide_the_mode(tmp_path):
    assert read_config(tmp_path).mode == "standalone"
    modes = [read(tmp_path, text).mode for text in ("# none\n", table(CORP), BOTH)]
    assert modes == ["standalone", "ticket", "saas"]


def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path):
    clean = read(tmp_path, BOTH)
    for saved in (
        "\ufeff" + BOTH,
        BOTH.replace("\n", "\r\n\r\n"),
        BOTH.rstrip(),
        BOTH.replace("saas", "SaaS").replace("https://center", "HTTPS://Center"),
        BOTH.replace(".com", ".com:443/").replace("9191", "9191/"),
        BOTH.replace(CORP.public_key, f"{CORP.public_key}= "),
        BOTH.replace(CORP.public_key, KEY.hex()),
    ):
        assert read(tmp_path, saved) == clean, saved


def test_only_a_ticket_center_may_live_under_a_path(tmp_path):
    url = "https://example.com/center"
    assert read(tmp_path, table(CORP, url)).centers[0].url == url
    with pytest.raises(Invalid, match="origin only"):
        read(tmp_path, table(CORP, url, mode="saas"))


MISTAKES = {
    "not UTF-8": BOTH.encode("utf-16"),
    "not TOML.*line 2": "[[centers]]\nid = corp\n",
    r"Each \[\[centers\]\] table": table(CORP).replace("[[centers]]", "[centers]"),
    "`center` is an unknown field": table(CORP).replace("centers", "center"),
    "`token` of item 1 of `centers` is an unknown.*never a secret": table(CORP, token="hunter2"),
    "`public_key` of item 1 .* is required": '[[centers]]\nid = "a"\nurl = "https://a.example"',
    "Item 2 of `centers`.*must use https": table(CORP) + table(TEAM, "http://example.com"),
    "no user": table(CORP, "https://me:hunter2@example.com"),
    "looks like https": table(CORP, "center.example.com"),
    "`public_key` must be 32 bytes": table(CORP, public_key="hunter2"),
    '"ticket" or "saas"': table(CORP, mode="hunter2"),
    "same `id`": table(CORP) * 2,
    "At most one": table(CORP, mode="saas") + table(TEAM, mode="saas"),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named_and_no_value_is_repeated(tmp_path, cause):
    with pytest.raises(Invalid, match=rf"config\.toml: .*{cause}") as refusal:
        read(tmp_path, MISTAKES[cause])
    assert "hunter2" not in str(refusal.value)


def test_a_file_that_cannot_be_read_does_not_make_the_endpoint_standalone(tmp_path):
    (tmp_path / "config.toml").symlink_to(tmp_path / "unmounted")
    with pytest.raises(Invalid, match="missing"):
        read_config(tmp_path)


def test_center_list_shows_the_file_and_commands_notice_a_stale_daemon(machine):
    machine.trust(CORP)
    listed = {"id": "corp", "url": "https://center.example.com", "mode": "ticket"}
    assert machine.ok("center list") == {"centers": [listed | {"public_key": CORP.public_key}]}
    machine.start()
    assert machine.run("center list").stderr == ""
    machine.trust(CORP, TEAM)
    for line in ("center list", "status", "rpc --request -"):
        assert "Restart it" in machine.run(line, '{"op": "list"}').stderr, line
    machine.configure("not TOML")
    status = machine.run("status")
    assert status.exit_code == 0 and "Restart it" in status.stderr
