import pytest

from tests.center.endpoint.machine import CORP, TEAM, Machine
from tests.support.center_cli import cli  # noqa: F401


@pytest.fixture
def machine(cli, tmp_path):  # noqa: F811
    """With no config.toml and no daemon yet."""
    machine = Machine(tmp_path / "home")
    yield machine
    machine.stop()


@pytest.fixture
def standalone(machine):
    machine.start()
    machine.ok("init")
    return machine


@pytest.fixture
def managed(machine):
    """It trusts two ticket Centers, and has no vault yet."""
    machine.trust(CORP, TEAM)
    machine.start()
    return machine
