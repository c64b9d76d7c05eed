"""Vaults on both databases."""

import base64
import secrets
from dataclasses import replace

import pytest

from center.access.caller import Author
from center.access.principal import Principal
from center.access.rights import Right
from center.history.reading import ArchiveHistory
from center.store.vaults import VaultName
from center.vault.ledger import Ledger
from center.vault.vault import Vault
from tests.support.center import center_in, user_of
from tests.support.postgres import in_postgres

EVERYTHING = ~Right.NONE


def encoded(data):
    return base64.urlsafe_b64encode(data).decode()


def as_owner(user):
    principal = Principal.owner("owner:1", VaultName(user.caller.vault, "any"))
    caller = replace(user.caller, author=Author("owner:1"), rights=EVERYTHING, principal=principal)
    return replace(user, caller=caller)


def signing_as(user, author):
    return replace(user, caller=replace(user.caller, author=author))


async def revisions_of(user, asset):
    return [each.revision for each in (await user.run(ArchiveHistory(asset))).revisions]


async def inside(user, work):
    """Run `work(vault)` as a feature's operation would."""
    store, vault = user.center.store, user.caller.vault
    async with store.write() as sql:
        ledger = Ledger(sql, vault, await store.vault_keys(sql, vault))
        return await work(Vault(ledger, user.caller, store.now(), {}))


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database_server(request):
    return request.getfixturevalue("postgres_cluster") if request.param == "postgresql" else None


@pytest.fixture(scope="module")
async def either_center(database_server, tmp_path_factory):
    variables = {}
    if database_server:
        name = f"test_{secrets.token_hex(8)}"
        await in_postgres(f"{database_server}/postgres", f"CREATE DATABASE {name}")
        variables["DATABASE_URL"] = f"{database_server}/{name}"
    async with center_in(tmp_path_factory.mktemp("center"), **variables) as center:
        yield center


@pytest.fixture
async def assistant(either_center):
    """A connection to a vault of this test's own."""
    return await user_of(either_center, secrets.token_hex(8))


@pytest.fixture
def owner(assistant):
    return as_owner(assistant)
