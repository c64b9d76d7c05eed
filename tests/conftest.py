import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.site import make_site, module_site, shared_site, site  # noqa: E402, F401

pytest_plugins = [
    "tests.support.center",
    "tests.support.databases",
    "tests.support.postgres",
    "tests.support.shortcuts",
    "tests.support.vaults",
]


def pytest_configure(config):
    described = "installs packages or is long by nature: `make test-slow` runs it, not `make test`"
    config.addinivalue_line("markers", f"slow: {described}")


def pytest_collection_modifyitems(items):
    """Files that start programs go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/e2e/", "tests/interop/")))


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
