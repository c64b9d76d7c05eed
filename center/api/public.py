"""The routes that take no bearer."""

import msgspec
from litestar import get

from center.access.tickets import Signer
from center.api.calls import Routes, post
from center.errors import Forbidden


class Identity(msgspec.Struct, frozen=True):
    center_id: str
    public_key: str


class Health(msgspec.Struct, frozen=True, omit_defaults=True):
    ok: bool
    center_id: str | None = None
    public_key: str | None = None


def public_routes(signer: Signer | None, *, hosted: bool) -> Routes:
    identity = (signer.center_id, signer.public_key) if signer else ("", "")

    @get("/health")
    async def health() -> Health:
        """The process is up. A Center that signs tickets also says who it is."""
        return Health(True, *identity) if signer else Health(True)

    @get("/v1/public-key")
    async def public_key() -> Identity:
        """The key that verifies this Center's tickets."""
        return Identity(*identity)

    @post(["/v1/bootstrap", "/v1/restore"], include_in_schema=False)
    async def self_service() -> None:
        raise Forbidden("The operator manages this Center: no device sets it up or restores it.")

    return [health, *([public_key] if signer else []), *([self_service] if hosted else [])]
