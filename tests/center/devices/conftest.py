import httpx2
import pytest

from tests.center.devices.world import World
from tests.support.api import serve_api


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_api(tmp_path_factory.mktemp("center")) as api, httpx2.HTTPTransport() as transport:
        yield api, transport


@pytest.fixture
def world(served, tmp_path):
    return World(*served, tmp_path)
