from dataclasses import asdict, dataclass

from sqlalchemy import delete, insert, not_, or_, select, update

from oauth.clients.model import Client
from oauth.connections import revocation
from oauth.errors import UnknownRecord
from oauth.ports import Clock, Database
from oauth.tables import clients, connections

UNUSED_SECONDS = 7 * 86400
MAX_UNUSED = 2000


@dataclass(frozen=True)
class Clients:
    database: Database
    clock: Clock

    async def find(self, client_id: str) -> Client | None:
        if not client_id.isprintable():
            return None
        unexpired = or_(clients.c.used, clients.c.created_at > int(self.clock()) - UNUSED_SECONDS)
        query = select(clients).where(clients.c.id == client_id, unexpired)
        row = (await self.database.execute(query)).mappings().first()
        return Client(**row) if row else None

    async def all(self) -> list[Client]:
        rows = await self.database.execute(select(clients).order_by(clients.c.created_at.desc()))
        return [Client(**row) for row in rows.mappings()]

    async def save(self, client: Client) -> None:
        """Store a client.

        Anyone can cause this, so the oldest unused clients make room for the newest.
        """
        described = {name: value for name, value in asdict(client).items() if name != "used"}
        surplus = (
            select(clients.c.id)
            .where(not_(clients.c.used))
            .order_by(clients.c.created_at.desc())
            .offset(MAX_UNUSED - 1)
        )
        async with self.database.write() as transaction:
            known = update(clients).where(clients.c.id == client.id).values(described)
            if not (await transaction.execute(known)).rowcount:
                await transaction.execute(delete(clients).where(clients.c.id.in_(surplus)))
                await transaction.execute(insert(clients).values(asdict(client)))

    async def save_keys(self, client: Client) -> None:
        async with self.database.write() as transaction:
            await transaction.execute(
                update(clients)
                .where(clients.c.id == client.id, clients.c.jwks_uri == client.jwks_uri)
                .values(jwks=client.jwks, jwks_fresh_until=client.jwks_fresh_until)
            )

    async def revoke(self, client_id: str) -> int:
        """Forget the client, end its connections, and return how many there were."""
        async with self.database.write() as transaction:
            removed = await transaction.execute(delete(clients).where(clients.c.id == client_id))
            if not removed.rowcount:
                raise UnknownRecord("There is no client {client_id!r}.", client_id=client_id)
            ended = await transaction.execute(
                revocation(int(self.clock()), connections.c.client_id == client_id)
            )
        return ended.rowcount
