"""The commands on a disk that is really full."""

import json

import pytest

from tests.support.accounts import PASSWORD, auth_settings
from tests.support.api import ACCESS, STATIC
from tests.support.live import serve, users_of
from tests.support.site import refusal
from tests.support.small_disk import small_disk

pytestmark = pytest.mark.slow


@pytest.fixture
def disk(program):
    with small_disk(program) as disk:
        yield disk


def saves_in_a_new_backup(program, name):
    file, settings = program.home / name, program.settings()
    made = program.run("memories", "backup", "create", file, **settings)
    assert made.returncode == 0, made.stderr
    checked = program.run("memories", "backup", "verify", file, **settings)
    return json.loads(checked.stdout)["signatures"]


async def test_an_account_locks_nobody_out_and_a_backup_can_be_made(program, disk):
    program.seed()
    accounts = auth_settings(program.home) | ACCESS
    async with users_of(program) as users:
        with serve(program, **accounts):
            joined = await users.ok(
                "POST /v1/auth/register", None, username="bea", password=PASSWORD
            )
            session = joined["token"]
            grant = await users.ok("POST /v1/grants", session, scope="read", minutes=5)
            saved = await users.run("put", content={"body": "The ferry is at 9."})
            member = await users.ok("POST /v1/members", id="ann")
            form = await users.browser.open("/sign-in/token")

            disk.fill()
            assert (await users.browser.submit(form, token=member["token"])).status_code == 503
            login = {"identity": "bea", "password": PASSWORD}
            for route, token, body in [
                ("POST /v1/auth/logout", session, {}),
                ("POST /v1/auth/login", None, login),
                (f"DELETE /v1/grants/{grant['id']}", session, {}),
                ("POST /v1/rpc", STATIC, {"op": "purge", "asset": saved["asset"]}),
            ]:
                assert refusal(await users.send(route, token, **body)) == (503, "unavailable")
                assert (await users.run("read", asset=saved["asset"]))["body"], route
            assert saves_in_a_new_backup(program, "running.zip") == 1

            disk.make_room()
            await users.ok("POST /v1/auth/login", None, **login)
            await users.ok("POST /v1/auth/logout", session)

    # It was killed, so the save is only in the log. SQLite has no room to index that anew.
    for index in disk.folder.rglob("*-shm"):
        index.unlink()
    disk.fill()
    assert saves_in_a_new_backup(program, "killed.zip") == 1


def test_a_stopped_server_is_backed_up_to_another_disk(program, disk):
    with program.quickstart() as server:
        server.stop()
    disk.fill()
    made = program.run("memories", "backup", "create", program.home / "backup.zip")
    assert made.returncode == 0, made.stderr
    assert program.run("memories", "backup", "verify", program.home / "backup.zip").returncode == 0


def test_a_first_start_names_the_file_and_works_once_there_is_room(program, disk):
    program.seed()
    disk.fill(leaving=32 * 1024)  # Enough to open the store, but not to save a signing key.
    failed = program.run("memories", "serve", **program.settings())
    assert failed.returncode == 1 and "Traceback" not in failed.stderr, failed.stderr
    assert f"{program.data}/oauth.sqlite) cannot be written" in failed.stderr
    disk.make_room()
    with serve(program) as server:
        assert server.stop() == 0
