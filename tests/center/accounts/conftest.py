import pytest

from tests.support.accounts import open_host
from tests.support.clock import MINUTE


@pytest.fixture(scope="module")
async def module_host(tmp_path_factory):
    async with open_host(tmp_path_factory.mktemp("host"), max_vault_mib=1) as site:
        yield site


@pytest.fixture
def host(module_host):
    """It registers by username, and the module's tests share it."""
    module_host.clock.advance(15 * MINUTE)  # Past the attempts that the last test spent.
    return module_host
