from litestar import Router, get, patch
from litestar.params import FromPath, FromQuery, JSONBody

from center.access.messages import DeletedVault, NamedVault, VaultSummary
from center.api.calls import Call, delete, operator_only, post
from center.center import Center
from center.store.vault_name import VaultName


def vault_routes(center: Center) -> Router:
    @post()
    async def create_vault(request: Call, data: JSONBody[NamedVault]) -> VaultName:
        """Create an empty vault, with keys of its own."""
        return await center.vaults.create(request.user, data.name)

    @get("/{vault:str}")
    async def get_vault(request: Call, vault: FromPath[str]) -> VaultSummary:
        """Count what a vault holds, which is what deleting it would erase."""
        return await center.vaults.summary(request.user, vault)

    @patch("/{vault:str}")
    async def rename_vault(
        request: Call, vault: FromPath[str], data: JSONBody[NamedVault]
    ) -> VaultName:
        """Members, grants, devices and assistants keep their access."""
        return await center.vaults.rename(request.user, vault, data.name)

    @delete("/{vault:str}")
    async def delete_vault(
        request: Call, vault: FromPath[str], confirm: FromQuery[str]
    ) -> DeletedVault:
        """Erase a vault for good, and end all access to it. `confirm` is its name."""
        return await center.vaults.delete(request.user, vault, confirm)

    handlers = [create_vault, get_vault, rename_vault, delete_vault]
    return Router("/vaults", route_handlers=handlers, guards=[operator_only], tags=["Vaults"])
