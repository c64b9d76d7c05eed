import secrets

import pytest

from tests.support.visitors import member_of


@pytest.fixture
def center(shared_site):
    return shared_site.services.center


@pytest.fixture
def join(shared_site):
    """Signs a new member in, by default to a vault that only this test has."""
    vault = secrets.token_hex(4)
    return lambda scope="rw", vault=vault: member_of(shared_site, vault, scope)
