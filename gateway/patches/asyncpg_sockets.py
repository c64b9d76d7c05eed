"""Sets options, such as TCP keepalives, on the socket of an asyncpg connection.

asyncpg has no setting for them. Only its connection's undocumented constructor sees the socket.
"""

import asyncio
import socket
from collections.abc import Sequence


def connection_class_with(options: Sequence[tuple[int, int, int]]) -> type:
    """A `connection_class` for `asyncpg.connect`. Each option is the arguments of `setsockopt`."""
    import asyncpg  # Only the `postgres` extra installs it.

    class WithOptions(asyncpg.Connection):  # type: ignore[misc]
        def __init__(self, protocol: object, transport: asyncio.Transport, *rest: object) -> None:
            super().__init__(protocol, transport, *rest)
            if (link := transport.get_extra_info("socket")).family != socket.AF_UNIX:
                for option in options:
                    link.setsockopt(*option)

    return WithOptions
