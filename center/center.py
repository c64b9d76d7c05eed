"""The Center's parts, put together around one store."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from center.access.audit import AuditLog
from center.access.bearers import Bearers
from center.access.grants import Grants
from center.access.locking import Locking
from center.access.members import Members
from center.access.overview import Overview
from center.access.requests import Requests, end_outdated_requests
from center.access.sessions import Sessions, end_accounts_sessions
from center.access.statics import StaticGrant
from center.access.vaults import Vaults
from center.accounts.registration import Registration
from center.deadlines import shorten_stretched
from center.devices.pairings import Pairings
from center.devices.registry import Devices, end_orphans
from center.devices.sealed import Sealed
from center.hooks.courier import Courier
from center.hooks.creators import Creators
from center.hooks.deliveries import Deliveries
from center.links.indexes import LinkIndexes
from center.operations import OPERATIONS
from center.ports import ConnectionCheck, Poster
from center.search.embedder import Embedder
from center.search.indexes import Indexes
from center.search.keeper import Keeper
from center.search.operations import projects_in
from center.store.store import Store
from center.team.invitations import Invitations, end_outdated_invitations
from center.team.managing import Team
from center.team.page_grants import PageGrants
from center.team.passwords import MemberPasswords
from center.vault.dispatcher import Dispatcher
from center.vault.listing import StoredProjects
from center.vault.memory_budget import MemoryBudget
from center.vault.vault import AssetEvent

if TYPE_CHECKING:
    from center.search.model import Model


class Center:
    def __init__(
        self,
        store: Store,
        poster: Poster,
        admin_token: str = "",
        is_connection_live: ConnectionCheck | None = None,
        embedder: Embedder | None = None,
        center_id: str = "default",
    ) -> None:
        """The store must be open."""
        self.store = store
        self.page_secret = store.derive_key("pages").hex()
        """For the cookies of a Center that runs alone. It opens nothing, so it outlasts a lock."""
        self.bearers = bearers = Bearers(store, admin_token)
        self.members = Members(store, bearers)
        self.sessions = Sessions(store, bearers)
        self.registration: Registration | None = None
        """Set before `start`, if the Center has accounts."""
        self.team = Team(store, bearers, self.members)
        self.invitations = Invitations(store, bearers)
        self.passwords: MemberPasswords | None = None
        """Set by a program that has pages to sign in at."""
        self.grants = Grants(store, bearers)
        self.requests = Requests(store, bearers)
        self.page_grants = PageGrants(store, bearers, self.requests)
        self.pairings = Pairings(store, bearers, center_id, self.requests)
        self.devices = Devices(store, bearers, center_id)
        self.sealed = Sealed(store, bearers, center_id)
        bearers.on_revoke += [end_orphans, end_outdated_requests, end_outdated_invitations]
        self.vaults = Vaults(store, bearers, self.members)
        self.locking = Locking(store, bearers)
        self.overview = Overview(store, bearers, self.members, self.grants, AuditLog(store))
        self.index_budget = MemoryBudget()
        self._indexes = Indexes(store.clock, embedder, Keeper(store), self.index_budget)
        self._links = LinkIndexes(store.clock, self.index_budget)
        creators = Creators(bearers, is_connection_live)
        courier = Courier(store, creators)
        self.deliveries = Deliveries(courier, poster, store.clock)
        store.on_lock += [self._indexes.drop_all, self._links.drop_all, self.deliveries.drop_all]
        store.on_vault_deleted += [self._indexes.drop_all, self._links.drop_all]
        projects = StoredProjects(projects_in)
        services = [self._indexes, self._links, creators, courier, self.deliveries, projects]
        self.dispatcher = Dispatcher(store, bearers, OPERATIONS.values(), services)
        self.dispatcher.before_commit.append(self.deliveries.before_commit)
        self.embedder = embedder
        self.dispatcher.listeners.append(self._tell_embedder)

    async def start(self, static_grants: Sequence[StaticGrant] = ()) -> None:
        """A broken audit chain stops it. A store that was locked stays locked."""
        await self.overview.log.verify()
        async with self.grants.change(None) as change:
            await self.bearers.adopt(change.sql, static_grants)
            await self.grants.revoke_orphans(change)
            if self.registration:
                await self.registration.accounts.apply_quota(change)
            else:
                await end_accounts_sessions(change)
        await self.store.follow_lock()
        await self.store.erase_leftovers()  # The last run may have ended before it could.
        if self.embedder:
            await self.embedder.wake_all()
        await self._indexes.sweep()

    async def use_model(self, model: "Model") -> None:
        """Add search by meaning to a Center that was started without it."""
        self.embedder = Embedder(self.store, model)
        self._indexes.use(self.embedder)
        await self.embedder.wake_all()

    def _tell_embedder(self, vault: str, events: Sequence[AssetEvent]) -> None:
        if self.embedder:
            self.embedder.hear(vault, events)

    async def close(self) -> None:
        """Before the database closes."""
        await self.deliveries.close()
        await self._indexes.close()
        if self.embedder:
            await self.embedder.close()

    async def sweep(self) -> None:
        await self._indexes.sweep()
        self._links.evict_idle()
        if self.store.erasure_pending:
            await self.store.erase_leftovers()
        if not self.store.restart_required:
            await self.deliveries.send_due()
            await shorten_stretched(self.store)
            await self.grants.sweep()
            await self.requests.sweep()
            await self.invitations.sweep()
            await self.devices.sweep()
            await self.sessions.sweep()
            await self.vaults.sweep()
            if self.registration:
                await self.registration.sweep()
