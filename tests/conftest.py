import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.site import make_site, module_site, shared_site, site  # noqa: E402, F401

pytest_plugins = ["tests.support.postgres", "tests.support.databases"]


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
