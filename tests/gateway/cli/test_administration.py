import json
import shutil
import subprocess
import sys

import pytest
from joserfc.jwk import ECKey, KeySet

from gateway.cli.main import memories
from gateway.cli.seed_admin import seed_admin
from oauth.clients.store import UNUSED_SECONDS
from tests.support.postgres import in_postgres
from tests.support.site import EMAIL, PASSWORD, REDIRECT, Assistant, open_site

pytest_plugins = ["tests.support.postgres"]

NEW_SECRET = "another auth secret of at least 32 characters"
ADD = ("clients", "add", "Mine", "--redirect-uri", REDIRECT)


def printed(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


async def test_an_added_client_connects_and_never_expires(operate, site):
    added = printed(await operate(*ADD))
    site.clock.advance(UNUSED_SECONDS + 1)
    await site.services.sweep()
    assistant = await Assistant(site, added["client_id"], added["client_secret"]).connect()
    assert await assistant.has_access()
    [listed] = printed(await operate("clients", "list"))
    assert (listed["id"], listed["name"]) == (added["client_id"], "Mine")
    assert listed["origin"] == "manual"
    assert not any("secret" in field for field in listed)


async def test_a_client_is_added_with_no_secret_or_with_keys(operate, site, tmp_path):
    assert "client_secret" not in printed(await operate(*ADD, "--auth-method", "none"))
    key, file = ECKey.generate_key("P-256", auto_kid=True), tmp_path / "keys.json"
    file.write_text(json.dumps(KeySet([key]).as_dict(private=False)), encoding="utf-8-sig")
    added = printed(await operate(*ADD, "--auth-method", "private_key_jwt", "--jwks-file", file))
    client = await site.services.oauth.clients.find(added["client_id"])
    assert [each.kid for each in client.get_jwks()] == [key.kid]


async def test_a_bad_request_names_its_cause_and_changes_nothing(operate, site, tmp_path):
    (tmp_path / "keys.pem").write_text("-----BEGIN PUBLIC KEY-----")
    with_keys = (*ADD, "--auth-method", "private_key_jwt")
    fails_because = {
        "A redirect URI must": (*ADD, "--redirect-uri", "http://assistant.test/callback"),
        "needs jwks or jwks_uri": with_keys,
        "--jwks-file is not JSON": (*with_keys, "--jwks-file", "keys.pem"),
        "only with --auth-method": (*ADD, "--jwks-uri", "https://assistant.test/keys"),
        "There is no client 'nobody'": ("clients", "revoke", "nobody"),
        "There is no live connection 'nothing'": ("connections", "revoke", "nothing"),
    }
    for cause, arguments in fails_because.items():
        result = await operate(*arguments)
        assert result.exit_code != 0 and cause in result.stderr and not result.stdout
    assert await site.services.oauth.clients.all() == []


async def test_revoking_a_client_ends_its_connections_and_no_others(operate, site):
    revoked, other = await site.connect(), await site.connect()
    await revoked.connect()
    assert await revoked.has_access()
    assert printed(await operate("clients", "revoke", revoked.client_id))["connections_ended"] == 2
    assert not await revoked.has_access() and await other.has_access()
    assert (await revoked.refresh()).json()["error"] == "invalid_client"


async def test_a_revoked_connection_stops_and_is_listed_only_on_request(operate, site):
    revoked, other = await site.connect(client_name="Old"), await site.connect(client_name="New")
    assert await revoked.has_access()
    listed = {row["client_name"]: row for row in printed(await operate("connections", "list"))}
    assert listed["Old"]["target_name"] == "default"
    printed(await operate("connections", "revoke", listed["Old"]["id"]))
    assert not await revoked.has_access() and await other.has_access()
    assert [row["client_name"] for row in printed(await operate("connections", "list"))] == ["New"]
    every = printed(await operate("connections", "list", "--all"))
    assert {row["client_name"]: row["live"] for row in every} == {"Old": False, "New": True}


async def test_rotating_signs_with_a_new_key_and_keeps_issued_tokens(operate, site):
    assistant = await site.connect()
    secret = site.services.settings.auth_secret
    rotated = printed(await operate("keys", "rotate", AUTH_SECRET="", BETTER_AUTH_SECRET=secret))
    assert await assistant.has_access()
    assert (await assistant.refresh()).status_code == 200 and await assistant.has_access()
    signing, _retired = (await site.http.get("/jwks")).json()["keys"]
    assert signing["kid"] == rotated["key_id"]


async def test_keys_stay_without_the_right_secret_or_a_yes(operate, site):
    assistant, before = await site.connect(), (await site.http.get("/jwks")).json()
    for action, changes, cause in [
        ("rotate", {"AUTH_SECRET": NEW_SECRET}, "AUTH_SECRET is not the one"),
        ("rotate", {"AUTH_SECRET": ""}, "AUTH_SECRET: must be set"),
        ("reset", {"AUTH_SECRET": "short", "typed": "y\n"}, "at least 32 characters"),
        ("reset", {"AUTH_SECRET": NEW_SECRET, "typed": "n\n"}, "Aborted"),
        ("reset", {"AUTH_SECRET": NEW_SECRET, "typed": ""}, "Aborted"),
    ]:
        result = await operate("keys", action, **changes)
        assert result.exit_code == 1 and cause in result.stderr
    assert (await site.http.get("/jwks")).json() == before and await assistant.has_access()


@pytest.mark.parametrize(("flags", "typed"), [(["--yes"], ""), ([], "y\n")])
async def test_a_reset_adopts_the_secret_and_disconnects(operate, site, flags, typed):
    assistant = await site.connect()
    result = await operate("keys", "reset", *flags, typed=typed, AUTH_SECRET=NEW_SECRET)
    assert result.exit_code == 0 and "restart" in result.stderr
    copy = shutil.copytree(site.folder / "center", site.folder / "copy")  # The site holds its own.
    vaults = {"MEMORIES_CENTER_DATA": str(copy)}
    async with open_site(site.folder, AUTH_SECRET=NEW_SECRET, **vaults) as restarted:
        assistant.site = restarted
        assert not await assistant.has_access()
        assert (await assistant.refresh()).json()["error"] == "invalid_grant"
        assert await (await assistant.connect()).has_access()


async def test_a_new_password_ends_every_session_and_connection(operate, site):
    assistant, new = await site.connect(), "a new and long enough password"
    typed = f"short\nshort\n{new}\n{new}\n"
    result = await operate("--reset-password", command=seed_admin, typed=typed)
    assert result.exit_code == 0 and "20 to 128" in result.stderr and new not in result.output
    assert not await assistant.has_access()
    assert (await assistant.refresh()).json()["error"] == "invalid_grant"
    page = await site.browser.open(assistant.authorization_url())
    assert page.url.path == "/sign-in"
    assert (await site.browser.submit(page, email=EMAIL, password=PASSWORD)).status_code == 401
    assert (await site.browser.submit(page, email=EMAIL, password=new)).url.path == "/consent"


@pytest.mark.parametrize(
    "line",
    [
        "clients list",
        f"clients add Mine --redirect-uri {REDIRECT}",
        "clients revoke some",
        "connections list",
        "connections revoke some",
        "keys rotate",
        "keys reset --yes",
    ],
)
async def test_no_database_is_created_at_a_mistyped_path(run, tmp_path, line):
    path = str(tmp_path / "dtaa" / "oauth.sqlite")
    settings = {"DATABASE_PATH": path, "AUTH_SECRET": NEW_SECRET, "PUBLIC_URL": "https://a.test"}
    result = await run(*line.split(), **settings)
    assert result.exit_code == 1 and f"no OAuth database at DATABASE_PATH ({path})" in result.stderr
    assert list(tmp_path.iterdir()) == []


async def test_no_schema_is_created_in_a_mistaken_postgresql(run, make_site, postgres_url):
    result = await run("clients", "list", DATABASE_URL=postgres_url)
    assert result.exit_code == 1 and "no OAuth database at DATABASE_URL" in result.stderr
    assert not await in_postgres(postgres_url, "SELECT FROM pg_namespace WHERE nspname ~ 'memo'")
    assistant = await (await make_site(DATABASE_URL=postgres_url)).register()
    [listed] = printed(await run("clients", "list", DATABASE_URL=postgres_url))
    assert listed["id"] == assistant.client_id


def test_every_command_in_the_help_exists():
    for name in memories.list_commands(None):
        assert memories.get_command(None, name).name == name


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from gateway.cli.main import memories;"
        "memories(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert {"doctor", "clients", "connections", "keys"} <= words
    assert not {"authlib", "httpx2", "litestar", "rich", "sqlalchemy"} & words
