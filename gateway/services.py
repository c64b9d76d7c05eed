"""Builds every part from the settings, and hands each what it needs."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy import literal, select
from sqlalchemy.exc import DBAPIError

from center.center import Center
from center.errors import Unavailable
from gateway.config.settings import Settings
from gateway.errors import BadSettings
from gateway.identity.attempts import Attempts
from gateway.identity.passwords import Hasher
from gateway.identity.people import People
from gateway.identity.rate_limit import RateLimit
from gateway.identity.targets import Targets
from gateway.identity.vault_changes import follow_vaults
from gateway.monitoring.monitor import Monitor
from gateway.runtime import outbound
from gateway.runtime.jobs import SWEEP_SECONDS, Job
from gateway.storage.backup_schedule import BackupSchedule
from gateway.wiring.center_record import CenterRecord
from gateway.wiring.center_state import Gateway, lock_jobs, open_center
from gateway.wiring.oauth_state import OAuthState, open_oauth_state
from gateway.wiring.upstream import open_agentmemory
from mcp_tools.agentmemory import AgentMemory
from mcp_tools.backend import ToolError
from mcp_tools.vault.backend import CATALOGUE, VaultTools
from oauth import scopes, tables
from oauth.authorization import Authorization
from oauth.clients.resolver import ClientResolver
from oauth.connections import Connection
from oauth.endpoints import Endpoints, Limits
from oauth.issuer import Issuer
from oauth.keying import derive_key
from oauth.ports import Clock, Fetcher
from oauth.sweep import sweep
from oauth.tokens.access import AccessTokens
from oauth.tokens.refresh import RefreshTokens


@dataclass
class Services:
    settings: Settings
    clock: Clock
    oauth: OAuthState
    center: Center | None
    agentmemory: AgentMemory | None
    fetcher: Fetcher
    attempts: Attempts

    def __post_init__(self) -> None:
        settings, clock, oauth = self.settings, self.clock, self.oauth
        secret, database = settings.auth_secret, oauth.database
        self.vault_tools = (
            VaultTools(
                self.center.dispatcher,
                settings.allowed_tools,
                settings.public_url,
                self.clock,
                move_secrets=settings.mcp_move_secrets,
            )
            if self.center
            else None
        )
        offers_secrets = self.vault_tools and self.vault_tools.can_use_secrets
        self.issuer = issuer = Issuer(
            settings.public_url,
            scopes=(*scopes.BASIC, scopes.SECRETS) if offers_secrets else scopes.BASIC,
            app_schemes=frozenset(settings.redirect_schemes),
            cimd=settings.cimd_enabled,
            refresh_grace=settings.refresh_grace_seconds,
            keeps_previous_refresh="refresh_grace_seconds" not in settings.model_fields_set,
        )
        self.people = People(
            oauth.owner, self.center, self.attempts, derive_key(secret, "browser-mark")
        )
        self.targets = Targets(self.center, self.agentmemory is not None)
        if self.center:
            self.center.vaults.listeners.append(self._follow_vaults)
        resolver = ClientResolver(
            issuer, oauth.clients, self.fetcher, RateLimit(60, clock), RateLimit(1, clock)
        )
        self.authorization = Authorization(
            issuer, database, resolver, self.people, self.targets, clock
        )
        limits = Limits(
            registrations=RateLimit(60, clock),
            refreshes=RateLimit(120, clock),
            failures=RateLimit(60, clock),
        )
        refresh_tokens = RefreshTokens(derive_key(secret, "refresh-tokens"))
        self.endpoints = Endpoints(
            issuer,
            database,
            resolver,
            oauth.connections,
            oauth.keys,
            refresh_tokens,
            self.targets,
            limits,
            clock,
        )
        self.access_tokens = AccessTokens(issuer, oauth.keys, oauth.connections, clock)
        self.backups = BackupSchedule(settings, self.center, clock)
        self.monitor = Monitor(settings, clock, self.center, self.backups, database, self.is_ready)

    async def is_ready(self) -> bool:
        try:
            await self.oauth.database.execute(select(literal(1)))
            if self.center:
                await self.center.store.require_unlocked()
                await self.center.store.database.execute(select(literal(1)))
            if self.agentmemory:
                await self.agentmemory.check()
        except (DBAPIError, OSError, ToolError, Unavailable):
            return False
        return True

    @property
    def jobs(self) -> list[Job]:
        sweeping = Job("sweep", SWEEP_SECONDS, self.sweep)
        return [sweeping, *lock_jobs(self.settings, self.center), *self.backups.jobs]

    async def sweep(self) -> None:
        await sweep(self.oauth.database, int(self.clock()), self.issuer.refresh_grace)
        await self.targets.revoke_orphans(self.oauth.database, int(self.clock()))
        await self._follow_vaults()
        if self.center:
            await self.center.sweep()

    async def _follow_vaults(self) -> None:
        if self.center:
            await follow_vaults(self.center.store, self.oauth.database, self.oauth.connections)


@asynccontextmanager
async def open_services(
    settings: Settings,
    *,
    clock: Clock = time.time,
    hasher: Hasher | None = None,
    fetcher: Fetcher | None = None,
) -> AsyncIterator[Services]:
    """Open the stores and backends that the settings name, and close them on exit."""
    _check_allowlist(settings)
    hasher = hasher or Hasher()
    async with AsyncExitStack() as resources:
        enter = resources.enter_async_context
        oauth = await enter(open_oauth_state(settings, clock, hasher))
        await oauth.keys.start()
        key = derive_key(settings.auth_secret, "attempts")
        attempts = Attempts(oauth.database, tables.attempts, key, clock)
        center = agentmemory = None
        if settings.memories_center_vault_password:
            is_live = partial(_is_connection_live, oauth, clock)
            record = await CenterRecord.read(oauth.database, settings.memories_center_replace_store)
            gateway = Gateway(attempts, is_live, oauth.owner.has_address, record)
            center = await enter(open_center(settings, clock, hasher, gateway))
        if settings.agentmemory_url:
            agentmemory = await enter(open_agentmemory(settings, clock))
        if fetcher is None:
            tls = outbound.tls_context(settings.outbound_ca_file)
            transport = await enter(outbound.unshared_transport(tls))
            fetcher = outbound.GuardedClient(transport, settings.cimd_allow_hosts)
        yield Services(settings, clock, oauth, center, agentmemory, fetcher, attempts)


async def _is_connection_live(oauth: OAuthState, clock: Clock, _subject: str, wanted: str) -> bool:
    """Say whether a connection's hooks still stand: it is live, and has no fence."""
    found = select(tables.connections).where(tables.connections.c.id == wanted)
    row = (await oauth.database.execute(found)).mappings().first()
    return row is not None and not row["fence"] and Connection(**row).is_live(clock())


def _check_allowlist(settings: Settings) -> None:
    # AgentMemory has tools that it does not list, so any name may be one of its own.
    unknown = [name for name in settings.allowed_tools if name not in CATALOGUE]
    if unknown and not settings.agentmemory_url:
        raise BadSettings(f"ALLOWED_TOOLS: there is no tool {', '.join(unknown)}")
