"""The OAuth store's record of which Center's store it belongs with.

Any other would be served as if it were the vaults, and its lack of members would end their
connections for good.
"""

import logging
from dataclasses import dataclass

from sqlalchemy import delete, insert, select

from center.store.store import Store
from center.store.vaults import list_vaults
from gateway.errors import CannotStart
from gateway.identity.people import AGENTMEMORY
from oauth.connections import revocation
from oauth.ports import Database
from oauth.tables import center_store, connections

logger = logging.getLogger(__name__)

_UNRECORDED = "unrecorded"
_TO_A_VAULT = connections.c.target != AGENTMEMORY.id


@dataclass(frozen=True)
class CenterRecord:
    oauth: Database
    store_id: str | None
    """None if no vaults were served yet, or only by a version that kept no record."""
    connected_vaults: frozenset[str]
    """The only trace that such a version left."""
    given_up: str
    """The id of a store that the operator has said may be replaced."""

    @classmethod
    async def read(cls, oauth: Database, given_up: str) -> "CenterRecord":
        store_id = (await oauth.execute(select(center_store.c.id))).scalar()
        targets = await oauth.execute(select(connections.c.target).where(_TO_A_VAULT).distinct())
        return cls(oauth, store_id, frozenset(targets.scalars()), given_up.strip())

    def allow_new(self, place: str) -> None:
        """Refuse, unless no store is expected."""
        self._allow_another(f"{place} is missing or empty, but this server has had vaults.")

    async def adopt(self, store: Store, place: str) -> None:
        """Refuse a store that is not the expected one. Otherwise, expect it from now on."""
        store_id = store.derive_key("store-id")[:8].hex()
        if store_id == self.store_id:
            return
        vaults = {vault.id for vault in await list_vaults(store)}
        is_another = self.store_id is not None or await self._strands_everyone(vaults, store.now())
        if is_another:
            self._allow_another(f"{place} is not the one that this server has been using.")
        async with self.oauth.write() as transaction:
            await transaction.execute(delete(center_store))
            await transaction.execute(insert(center_store).values(id=store_id))
            if is_another and (lost := self.connected_vaults - vaults):
                await transaction.execute(revocation(store.now(), connections.c.target.in_(lost)))
                logger.warning("ended the connections to the replaced store's vaults")

    async def _strands_everyone(self, vaults: set[str], now: int) -> bool:
        """Ended connections prove nothing: they may be to a store that was given up long ago."""
        is_live = connections.c.revoked_at.is_(None) & (connections.c.expires_at > now)
        live = await self.oauth.execute(select(connections.c.id).where(_TO_A_VAULT, is_live))
        return live.first() is not None and vaults.isdisjoint(self.connected_vaults)

    def _allow_another(self, fault: str) -> None:
        expected = self.store_id or (_UNRECORDED if self.connected_vaults else None)
        if expected not in (None, self.given_up):
            raise CannotStart(
                f"{fault} No memory or connection was changed.\n"
                "Correct the setting, mount the volume, or restore a backup of both stores.\n"
                "To go on without the earlier vaults, which ends every connection to them, "
                f"start once with MEMORIES_CENTER_REPLACE_STORE={expected}"
            )
