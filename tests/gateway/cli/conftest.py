import asyncio

import pytest
from click.testing import CliRunner

from gateway.cli.main import memories
from gateway.config.settings import Settings


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a command in a thread, with its own loop and connections, and no other settings."""
    for name in [*Settings.model_fields, "better_auth_secret", "memories_container"]:
        monkeypatch.delenv(name.upper(), raising=False)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)

    async def invoke(*arguments, command=memories, typed=None, **variables):
        arguments = [str(argument) for argument in arguments]
        return await asyncio.to_thread(
            CliRunner().invoke, command, arguments, typed, variables, catch_exceptions=False
        )

    return invoke


@pytest.fixture
def operate(run, site):
    """Runs a command with the settings of the site, which keeps serving."""
    settings = site.services.settings
    usual = {
        "PUBLIC_URL": settings.public_url,
        "AUTH_SECRET": settings.auth_secret,
        "DATABASE_PATH": str(settings.database_path),
    }

    async def invoke(*arguments, **changes):
        result = await run(*arguments, **usual | changes)
        site.clock.advance(1)  # The longest that a server may take to notice.
        return result

    return invoke
