from litestar import Router, get
from litestar.params import JSONBody

from center.access.locking import Rekey, Status, Unlock
from center.api.calls import Call, operator_only, post
from center.center import Center


def admin_routes(center: Center) -> Router:
    @get("/status")
    async def get_status(request: Call) -> Status:
        """Whether the vaults are locked, and whether a storage failure calls for a restart."""
        return await center.locking.status(request.user)

    @post("/lock")
    async def lock(request: Call) -> Status:
        """Drop the keys, on every replica. It revokes nothing."""
        return await center.locking.lock(request.user)

    @post("/unlock")
    async def unlock(request: Call, data: JSONBody[Unlock]) -> Status:
        """Each wrong password doubles the wait before the next attempt."""
        return await center.locking.unlock(request.user, data)

    @post("/rekey")
    async def rekey(request: Call, data: JSONBody[Rekey]) -> Status:
        """Change the vault password. The next start needs the new one."""
        return await center.locking.rekey(request.user, data)

    handlers = [get_status, lock, unlock, rekey]
    return Router("/admin", route_handlers=handlers, guards=[operator_only], tags=["Lock"])
