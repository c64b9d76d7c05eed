import shutil

import pytest

from tests.center.endpoint.machine import CORP, TEAM, Machine
from tests.support.center_cli import cli  # noqa: F401


@pytest.fixture
def machine(cli, tmp_path):  # noqa: F811
    """With no config.toml and no daemon yet."""
    machine = Machine(tmp_path / "home")
    yield machine
    machine.stop()


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    """Copying its store is far cheaper than making the tables."""
    machine = Machine(tmp_path_factory.mktemp("endpoint"))
    machine.start()
    machine.stop()
    return machine.home


@pytest.fixture
def standalone(machine, empty_home):
    shutil.copytree(empty_home, machine.home)
    machine.start()
    machine.ok("init")
    return machine


@pytest.fixture
def managed(machine, empty_home):
    """It trusts two ticket Centers, and has no vault yet."""
    shutil.copytree(empty_home, machine.home)
    machine.trust(CORP, TEAM)
    machine.start()
    return machine
