import pytest

from gateway.config.settings import Settings
from gateway.wiring.oauth_state import open_oauth_state
from oauth.errors import BadOwner
from seed.startup import seed_instead_of_serving

EMAIL, PASSWORD = "owner@example.com", "a long enough owner password"


@pytest.fixture
async def owner(tmp_path):
    settings = Settings.load({"DATABASE_PATH": str(tmp_path / "oauth.sqlite")})
    async with open_oauth_state(settings) as oauth:
        yield oauth.owner


async def test_both_variables_and_no_owner_seeds_and_gives_the_id(owner):
    message = await seed_instead_of_serving(owner, EMAIL, PASSWORD)
    assert (await owner.find()).subject.removeprefix("owner:") in message
    assert await owner.sign_in(EMAIL, PASSWORD)


async def test_both_variables_and_an_owner_changes_nothing(owner):
    await owner.create(EMAIL, PASSWORD)
    message = await seed_instead_of_serving(owner, "other@example.com", PASSWORD.upper())
    assert "Remove ADMIN_EMAIL and ADMIN_PASSWORD" in message
    assert await owner.sign_in(EMAIL, PASSWORD)


async def test_neither_variable_and_an_owner_serves(owner):
    await owner.create(EMAIL, PASSWORD)
    assert await seed_instead_of_serving(owner, "", "") is None


@pytest.mark.parametrize(("email", "password"), [(EMAIL, ""), ("", PASSWORD)])
async def test_one_variable_fails_even_with_an_owner(owner, email, password):
    await owner.create(EMAIL, PASSWORD)
    with pytest.raises(BadOwner, match="Set both"):
        await seed_instead_of_serving(owner, email, password)


@pytest.mark.parametrize(
    ("email", "password", "because"),
    [
        ("", "", "Run `seed-admin`"),
        (EMAIL, "", "Set both"),
        ("", PASSWORD, "Set both"),
        (EMAIL, "p" * 19, "20 to 128"),
        (EMAIL, "p" * 129, "20 to 128"),
        ("nobody", PASSWORD, "e-mail address"),
    ],
)
async def test_with_no_owner_the_start_fails_because(owner, email, password, because):
    with pytest.raises(BadOwner, match=because):
        await seed_instead_of_serving(owner, email, password)
    assert await owner.find() is None
