"""The OAuth store and its records: all that the administrative commands need."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.storage.database import Database
from gateway.storage.schema import OAUTH
from gateway.storage.stores import open_store
from oauth.assistants import Assistants
from oauth.clients.store import Clients
from oauth.connections import Connections
from oauth.owner import Owner
from oauth.ports import Clock
from oauth.tokens.signing_keys import SigningKeys


@dataclass(frozen=True)
class OAuthState:
    database: Database
    owner: Owner
    clients: Clients
    connections: Connections
    keys: SigningKeys

    @property
    def assistants(self) -> Assistants:
        return Assistants(self.database, self.connections, self.owner.clock)


@asynccontextmanager
async def open_oauth_state(
    settings: Settings, clock: Clock = time.time, hasher: Hasher | None = None
) -> AsyncIterator[OAuthState]:
    async with open_store(settings, OAUTH) as database:
        yield OAuthState(
            database,
            Owner(database, hasher or Hasher(), clock),
            Clients(database, clock),
            Connections(database, clock),
            SigningKeys(database, settings.auth_secret, clock),
        )
