from collections.abc import Awaitable, Callable

from litestar import Router, get
from litestar.params import JSONBody

from center.access.locking import Rekey, Status, Unlock
from center.api.calls import Call, operator_only, post
from center.center import Center
from center.status import ServerStatus

StatusSource = Callable[[], Awaitable[ServerStatus]]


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


def server_routes(read_status: StatusSource) -> Router:
    @get("/server")
    async def get_server_status() -> ServerStatus:
        """The version, counts, sizes, search, disk and last backup. It works while locked."""
        return await read_status()

    handlers = [get_server_status]
    return Router("/admin", route_handlers=handlers, guards=[operator_only], tags=["Server"])
