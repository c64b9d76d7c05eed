from litestar import Router, get
from litestar.params import FromPath

from center.access.overview import Session, VaultAccess, VaultList
from center.api.calls import Call
from center.center import Center


def overview_routes(center: Center) -> Router:
    @get("/session")
    async def get_session(request: Call) -> Session:
        """What this bearer may do, where, and until when."""
        return await center.overview.session(request.user)

    @get("/vaults")
    async def list_vaults(request: Call) -> VaultList:
        """Every vault for the operator, and its own for any other bearer."""
        return await center.overview.vaults(request.user)

    @get("/access/{vault:str}")
    async def get_access(request: Call, vault: FromPath[str]) -> VaultAccess:
        """Everyone who can reach a vault."""
        return await center.overview.access(request.user, vault)

    return Router("/", route_handlers=[get_session, list_vaults, get_access], tags=["Access"])
