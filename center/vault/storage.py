"""Where one vault's rows are, and the keys that seal them."""

from dataclasses import dataclass

from sqlalchemy import select

from center.ports import Sql
from center.store.keys import VaultKeys
from center.store.tables import vaults


@dataclass(frozen=True)
class VaultStorage:
    """What a feature needs to keep a table of its own, such as hooks. It reads no content."""

    sql: Sql
    vault: str
    keys: VaultKeys

    async def sequence(self) -> int:
        """Count the vault's revisions."""
        query = select(vaults.c.sequence).where(vaults.c.id == self.vault)
        return int((await self.sql.execute(query)).scalar_one())
