"""Finding, changing and deleting secrets in the web app."""

import pytest

from tests.support.samples import SECRET as SEED

VARIABLES = {f"KEY_{number}": "value" for number in range(40)}


@pytest.fixture
async def member(join):
    return await join("rwd")


async def editor(member, saved):
    return await member.get(f"/app/secrets/{saved.asset}/edit")


async def save(member, form, **changes):
    return await member.browser.submit(form, form.url.path, **changes)


async def held(member, saved):
    return (await member.run("credential_show", asset=saved.asset)).secrets


async def secret(member, saved, field):
    return (await member.run("credential_copy", asset=saved.asset, field=field)).secret


async def test_an_environment_is_one_row_and_is_deleted_as_one(member):
    await member.run("credential_set", title="Door code", secret="1234")
    env = await member.run("env_card", title="Staging", variables=VARIABLES)
    listing = await member.get("/app/secrets")
    assert all(words in listing.text for words in ("2 items", "40 variables", "Door code"))
    assert "KEY_" not in listing.text + (await member.get("/app/")).text
    assert "Door code" not in (await member.get("/app/secrets?q=stag")).text
    await member.post("/app/selection", chosen=env.asset, do="delete")
    assert [each.title for each in (await member.run("list")).assets] == ["Door code"]


async def test_variables_are_added_replaced_and_removed_at_once(member):
    env = await member.run("env_card", title="Staging", variables={"A": "1", "B": "2", "C": "3"})
    form = await editor(member, env)
    twice = await save(member, form, variables="A=4", remove="variable:A")
    assert twice.status_code == 400 and "two places" in twice.text
    await save(member, form, variables="D=", remove="variable:A", **{"variable:B": "x\r\ny"})
    assert {name: await secret(member, env, name) for name in await held(member, env)} == {
        "B": "x\ny",
        "C": "3",
        "D": "",
    }
    assert "Staging: A" in (await member.get("/app/trash")).text


async def test_optional_fields_are_removed(member):
    login = await member.run("login_card", title="Bank", username="me", password="p", otp=SEED)
    form = await editor(member, login)
    assert 'type="password"' not in form.text
    assert (await save(member, form, remove="password")).status_code == 400
    assert (await save(member, form, remove="otp", otp=SEED)).status_code == 400
    await save(member, form, remove="otp", username="", allowed_hosts="a.test, b.test")
    stored = await member.run("read", asset=login.asset)
    assert (stored.body, stored.allowed_hosts) == ("password: (secret)", ("a.test", "b.test"))


async def test_only_a_secret_that_both_replaced_clashes(member):
    login = await member.run("login_card", title="Bank", username="me", password="first")
    form = await editor(member, login)
    await save(member, form, username="you")
    assert (await save(member, form, password="second")).status_code == 200
    clash = await save(member, form, password="third")
    assert clash.status_code == 409 and "second" not in clash.text and "third<" in clash.text
    assert await secret(member, login, "password") == "second"
    assert ">you<" in (await save(member, clash, password="third")).text
    assert await secret(member, login, "password") == "third"


async def test_a_cards_secret_says_whose_it_is_and_is_not_deleted_alone(member):
    login = await member.run("login_card", title="Bank", password="p")
    credential = await member.run("read", asset=(await held(member, login))["password"])
    path = f"/app/memories/{credential.id}"
    page = (await member.get(path)).text
    assert f'/app/memories/{login.asset}" dir="auto">Bank<' in page and "/delete" not in page
    refused = await member.post(f"{path}/delete", revision=credential.revision)
    assert refused.status_code == 400 and "belongs to “Bank”" in refused.text
    assert await secret(member, login, "password") == "p"
