"""Opens the Center's store, and names the work that keeps it current."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from center.access.statics import StaticGrant
from center.accounts.accounts import Accounts
from center.accounts.registration import Registration
from center.center import Center
from center.errors import Corrupt, Invalid, NotFound, WrongPassword
from center.ports import Clock, ConnectionCheck
from center.search.embedder import Embedder
from center.store import tables
from center.store.store import Store
from center.team.passwords import MemberPasswords
from center.transfer.legacy import import_legacy_file
from gateway.config.settings import Settings
from gateway.errors import BadSettings, CannotStart
from gateway.identity.attempts import Attempts
from gateway.identity.passwords import Hasher
from gateway.runtime import outbound
from gateway.runtime.jobs import Job
from gateway.storage.schema import CENTER
from gateway.storage.stores import StoreFile, open_store, place_of
from gateway.wiring.center_record import CenterRecord
from gateway.wiring.embedding import load_model
from oauth.keying import derive_key

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gateway:
    """What a Center gets from the OAuth side, when one process serves both."""

    attempts: Attempts
    is_connection_live: ConnectionCheck
    is_owners_address: Callable[[str], Awaitable[bool]]
    record: CenterRecord | None = None


@asynccontextmanager
async def open_center(
    settings: Settings,
    clock: Clock,
    hasher: Hasher,
    gateway: Gateway | None = None,
) -> AsyncIterator[Center]:
    record, place = gateway.record if gateway else None, place_of(settings, CENTER)
    if record and not settings.database_url and StoreFile.of(settings, CENTER).is_absent():
        record.allow_new(place)  # Before anything is created at what may be a mistyped place.
    model = load_model(settings.memories_embedding_model)
    transport = outbound.unshared_transport(outbound.tls_context(settings.outbound_ca_file))
    async with transport, open_store(settings, CENTER) as database:
        store = Store(database, hasher, clock)
        if not await store.has_key():
            if record:
                record.allow_new(place)
            logger.info("creating an empty store", extra={"fields": {"place": place}})
        try:
            await store.open(settings.memories_center_vault_password)
        except WrongPassword as error:
            raise BadSettings(
                "MEMORIES_CENTER_VAULT_PASSWORD: is not this store's password. Nothing was changed."
            ) from error
        if record:
            await record.adopt(store, place)
        poster = outbound.GuardedClient(transport, settings.webhook_allow_hosts)
        embedder = Embedder(store, model) if model else None
        admin_token = settings.memories_center_admin_token
        is_connection_live = gateway.is_connection_live if gateway else None
        center_id = settings.memories_center_id
        center = Center(store, poster, admin_token, is_connection_live, embedder, center_id)
        center.index_budget.most_bytes = settings.memories_index_bytes
        center.registration = _registration(settings, center, hasher, gateway)
        center.passwords = MemberPasswords(
            store, center.bearers, center.members, center.invitations, hasher
        )
        try:
            await center.start(list(map(StaticGrant.parse, settings.memories_center_grants)))
        except (Invalid, NotFound) as error:
            raise BadSettings(f"MEMORIES_CENTER_GRANTS: {error}") from error
        except Corrupt as error:
            advice = "Keep this store as evidence, and restore a backup."
            raise CannotStart(f"{error} {advice}") from error
        if settings.memories_center_data:
            try:
                await import_legacy_file(store, settings.memories_center_data)
            except Invalid as error:
                raise CannotStart(str(error)) from error
        try:
            yield center
        finally:
            await center.close()


def _registration(
    settings: Settings, center: Center, hasher: Hasher, gateway: Gateway | None
) -> Registration | None:
    if (config := settings.memories_center_auth_config) is None:
        return None
    from gateway.mail.smtp import SmtpMailer

    accounts = Accounts(
        center.store,
        center.bearers,
        center.members,
        hasher,
        gateway.attempts if gateway else center_attempts(center),
        config.max_accounts,
        config.max_vault_mib * 2**20,
    )
    return Registration(
        accounts,
        config.registration_mode,
        config.registration_enabled,
        SmtpMailer(config.smtp, settings.public_url) if config.smtp else None,
        gateway.is_owners_address if gateway else None,
    )


def center_attempts(center: Center) -> Attempts:
    """A Center that runs alone has no OAuth store to count them in."""
    store, key = center.store, derive_key(center.page_secret, "attempts")
    return Attempts(store.database, tables.attempts, key, store.clock)


def lock_jobs(settings: Settings, center: Center | None) -> list[Job]:
    """An idle replica must drop its keys too, when another one locks. SQLite has no replicas."""
    if center is None or not settings.database_url:
        return []
    return [Job("following the lock", 0.5, center.store.follow_lock)]
