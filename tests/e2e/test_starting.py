"""`memories serve` and `seed-admin`, as an operator meets them."""

import re
from contextlib import closing
from sqlite3 import connect

import pytest

from tests.support.program import EMAIL, PASSWORD, SEEDING
from tests.support.sdk import Assistant, call, recall

pytestmark = pytest.mark.slow


def owners(program):
    with closing(connect(program.data / "oauth.sqlite")) as database:
        return database.execute("SELECT id, email, password_hash FROM owner").fetchall()


def test_serve_seeds_and_exits_rather_than_run_with_the_owners_password(program):
    unseeded = program.run("memories", "serve", **program.settings())
    assert unseeded.returncode == 1 and "seed-admin" in unseeded.stderr

    seeded = program.run("memories", "serve", **program.settings(), **SEEDING)
    [(owner_id, email, _)] = owners(program)
    assert seeded.returncode == 0 and owner_id in seeded.stdout and email == EMAIL
    assert PASSWORD not in seeded.stdout + seeded.stderr


def test_bad_settings_get_a_line_each_that_names_the_variable_and_no_secret(program):
    bad = {"PUBLIC_URL": "http://example.com", "AUTH_SECRET": "too-short", "PORT": "eighty"}
    refused = program.run("memories", "serve", **program.settings() | bad)
    assert refused.returncode == 1
    assert sorted(re.findall(r"(?m)^[^:\n]+", refused.stderr)) == sorted(bad)
    assert "too-short" not in refused.stderr


async def test_a_wrong_secret_stops_the_start_and_nothing_is_regenerated_over_it(program):
    program.seed()
    with program.serve(**program.settings()) as server:
        assistant = Assistant(server)
        async with assistant.session() as client:
            await call(client, "memory_save", content="The ferry leaves at nine.")

    wrong = "not-the-one-that-this-store-was-made-with"
    for variable in ("AUTH_SECRET", "MEMORIES_CENTER_VAULT_PASSWORD"):
        refused = program.run("memories", "serve", **program.settings() | {variable: wrong})
        assert refused.returncode == 1 and variable in refused.stderr
        assert wrong not in refused.stderr and "Traceback" not in refused.stderr

    with program.serve(**program.settings()):
        async with assistant.session() as client:
            assert len(await recall(client, "ferry")) == 1
    assert len(assistant.callbacks) == 1


def test_seed_admin_prompts_until_it_is_satisfied_and_never_makes_a_second_owner(program):
    database = {"DATABASE_PATH": str(program.data / "oauth.sqlite")}
    typed = "\n".join(["nobody", EMAIL, "short", "short", PASSWORD, PASSWORD, ""])
    seeded = program.run("seed-admin", typed=typed, **database)
    [owner] = owners(program)
    assert seeded.returncode == 0 and owner[0] in seeded.stdout
    assert "e-mail address" in seeded.stderr and "20 to 128" in seeded.stderr
    assert PASSWORD not in seeded.stdout + seeded.stderr

    other = {"ADMIN_EMAIL": "other@example.com", "ADMIN_PASSWORD": PASSWORD.upper()}
    second = program.run("seed-admin", **database, **other)
    assert second.returncode == 1 and "exists already" in second.stderr
    assert owners(program) == [owner]


async def test_a_password_reset_finds_the_quickstart_and_ends_its_connections(program):
    with program.quickstart() as server:
        assistant = Assistant(server)
        await assistant.auth.authorize()
        reset = program.run("seed-admin", "--reset-password", ADMIN_PASSWORD=PASSWORD)
        assert reset.returncode == 0, reset.stderr

        server.password = PASSWORD
        async with assistant.session() as client:
            await client.list_tools()
    assert len(assistant.callbacks) == 2, "the old connection still worked"
