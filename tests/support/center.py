"""A real Center in a temporary folder."""

import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace

import pytest

from center.access.caller import Author, Caller
from center.access.rights import Right
from center.center import Center
from center.search.operations import Search
from center.store.vaults import ensure_vault
from center.vault.assets import Put
from center.vault.content import Fields
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.services import open_center
from gateway.storage.stores import center_file
from tests.support.clock import Clock
from tests.support.databases import STAND_INS, in_stand_in

PASSWORD = "the password of the vaults"
ORDINARY = Right.READ | Right.WRITE | Right.DELETE
AUTHOR = Author("owner:1", connection="connection-1", client="Assistant")


@dataclass(frozen=True)
class User:
    """One caller at the dispatcher."""

    center: Center
    caller: Caller

    def holding(self, rights):
        return replace(self, caller=replace(self.caller, rights=rights))

    async def run(self, operation):
        return await self.center.dispatcher.run(self.caller, operation)

    async def save(self, body, asset=None, **fields):
        """Return the asset's id."""
        return (await self.run(Put(Fields(body=body, **fields), asset))).asset

    async def find(self, query, **filters):
        """Return the ids, the best first."""
        return [hit.id for hit in (await self.run(Search(query, **filters))).results]


async def user_of(center, vault="default", rights=ORDINARY, author=AUTHOR):
    async with center.store.write() as transaction:
        found = await ensure_vault(center.store, transaction, vault)
    return User(center, Caller(author, found.id, rights))


@asynccontextmanager
async def center_in(folder, password=PASSWORD, clock=None, **more):
    """Opening the same folder again is a restart. `more` are environment variables."""
    variables = {"MEMORIES_CENTER_DATA": str(folder), "MEMORIES_CENTER_VAULT_PASSWORD": password}
    hasher = Hasher(memory_kib=8, passes=1)
    async with open_center(Settings.load(variables | more), clock or Clock(), hasher) as center:
        yield center


def on_disk(folder, statement, *parameters):
    """Run SQL on the store's file, as someone without its keys could."""
    if center_file(folder) in STAND_INS:
        return in_stand_in(center_file(folder), statement, *parameters)
    with closing(sqlite3.connect(center_file(folder))) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


@pytest.fixture
async def center(tmp_path):
    """Its folder is `tmp_path`, and `center.store.clock.advance` moves its time."""
    async with center_in(tmp_path) as center:
        yield center


@pytest.fixture
async def user(center):
    return await user_of(center)
