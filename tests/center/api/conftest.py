import pytest

from tests.support.api import api, open_api  # noqa: F401


@pytest.fixture(scope="module")
async def shared_api(tmp_path_factory):
    """For tests that change nothing that another reads."""
    async with open_api(tmp_path_factory.mktemp("api")) as opened:
        yield opened
