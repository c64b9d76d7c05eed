"""The ES256 keys that sign access tokens, encrypted at rest under AUTH_SECRET."""

from joserfc.jwk import ECKey, KeySet, KeySetSerialization
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from sqlalchemy import delete, insert, or_, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from oauth.connections import revocation
from oauth.errors import WrongSecret
from oauth.keying import derive_key
from oauth.ports import Clock, Database
from oauth.tables import sessions, signing_keys

RETIRED_SECONDS = 2 * 3600  # Longer than any token that the key signed.


class SigningKeys:
    """The keys that sign and verify access tokens.

    The table says which keys count, so a rotation by another process needs no restart.
    """

    def __init__(self, database: Database, secret: str, clock: Clock) -> None:
        self._database = database
        self._box = Aead(derive_key(secret, "signing-keys"))
        self._clock = clock
        self._opened: dict[str, ECKey] = {}

    async def start(self) -> None:
        """Create the first key, or prove that the secret opens the ones there are."""
        async with self._database.write() as transaction:
            if not await transaction.scalar(select(signing_keys.c.id).limit(1)):
                await self._add(transaction)
        await self.valid()

    async def valid(self) -> list[ECKey]:
        """The signing key, then those that still verify."""
        retired_at = signing_keys.c.retired_at
        rows = await self._database.execute(
            select(signing_keys.c.id, signing_keys.c.sealed)
            .where(or_(retired_at.is_(None), retired_at > int(self._clock()) - RETIRED_SECONDS))
            .order_by(retired_at.is_not(None))
        )
        self._opened = {kid: self._opened.get(kid) or self._open(kid, key) for kid, key in rows}
        return list(self._opened.values())

    async def published(self) -> KeySetSerialization:
        return KeySet(list(await self.valid())).as_dict(private=False)

    async def rotate(self) -> str:
        """Return the new key's id. Tokens already issued stay valid."""
        await self.valid()
        async with self._database.write() as transaction:
            await transaction.execute(
                update(signing_keys)
                .where(signing_keys.c.retired_at.is_(None))
                .values(retired_at=int(self._clock()))
            )
            return await self._add(transaction)

    async def reset(self) -> str:
        """Start over under this secret, ending everything that the old one protected."""
        async with self._database.write() as transaction:
            for statement in (
                delete(signing_keys),
                delete(sessions),
                revocation(int(self._clock())),
            ):
                await transaction.execute(statement)
            return await self._add(transaction)

    async def _add(self, transaction: AsyncConnection) -> str:
        key = ECKey.generate_key("P-256")
        key_id = key.thumbprint()
        sealed = self._box.encrypt(key.as_pem(private=True), key_id.encode())
        await transaction.execute(insert(signing_keys).values(id=key_id, sealed=bytes(sealed)))
        return key_id

    def _open(self, key_id: str, sealed: bytes) -> ECKey:
        try:
            pem = self._box.decrypt(sealed, key_id.encode())
        except CryptoError:
            raise WrongSecret(
                "AUTH_SECRET is not the one that this database was created with. Restore it, or "
                "run `memories keys reset` to adopt the new one and disconnect every assistant."
            ) from None
        return ECKey.import_key(pem, {"kid": key_id, "use": "sig", "alg": "ES256"})
