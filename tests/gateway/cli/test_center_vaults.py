import pytest

from tests.support import center_cli
from tests.support.api import serve_api

cli = center_cli.cli


@pytest.fixture(autouse=True)
def served(cli, tmp_path):
    with serve_api(tmp_path / "center") as api:
        cli.url = api.url
        yield


def test_a_vault_is_created_renamed_and_deleted_once_its_name_is_typed(cli):
    made = cli.ok("vault create team")
    assert "already" in cli.refused("vault create team")
    token = cli.member("ada", "all")
    cli.ok("audit verify", token)
    assert cli.ok("vault rename team crew") == made | {"name": "crew"}
    assert cli.ok("audit verify", token)["entries"] == 3
    assert cli.ok("vault show crew")["members"] == 1

    for typed in ("team\n", ""):
        refused = cli.run("vault delete crew", typed=typed)
        assert refused.exit_code == 1
        assert "Members: 1" in refused.stderr and "To keep a copy" in refused.stderr
    assert cli.run("vault delete crew", typed="crew\n").exit_code == 0
    assert "no vault crew" in cli.refused("vault delete crew --confirm crew")
    assert [vault["name"] for vault in cli.ok("vault list")["vaults"]] == ["default"]
    assert "revoked" in cli.refused("vault list", token)
    assert cli.ok("audit verify")["entries"] == 5


def test_the_audit_list_is_filtered(cli):
    made = [cli.ok(f"vault create {name}")["id"] for name in ("team", "crew", "band")]
    cli.member("ada")

    def found(flags):
        return [entry["sequence"] for entry in cli.ok(f"audit list {flags}")["entries"]]

    assert found("--action vault") == [1, 2, 3] and found("--person ada") == [4]
    assert found(f"--object {made[0]} --object {made[2]}") == [1, 3]
    assert found("--since 0001-01-01 --until 2999-01-01") == [1, 2, 3, 4]
    assert found("--since 2999-01-01") == found("--until 1980-01-01T09:30:00") == []
