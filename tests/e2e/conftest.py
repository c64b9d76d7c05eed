import pytest

from tests.support.program import Program
from tests.support.tls import TlsSite
from tests.support.web import chromium  # noqa: F401


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path / "home")


@pytest.fixture(scope="session")
def client_site(tmp_path_factory):
    with TlsSite(tmp_path_factory.mktemp("site")).running() as site:
        yield site


@pytest.fixture(scope="session")
def server(tmp_path_factory, client_site):
    """One quickstart, for every test that neither stops it nor needs it empty."""
    with Program(tmp_path_factory.mktemp("home")).quickstart(**client_site.settings) as running:
        yield running
