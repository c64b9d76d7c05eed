import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from argon2 import PasswordHasher, Type
from argon2.exceptions import VerificationError
from argon2.low_level import hash_secret_raw

Result = TypeVar("Result")


class Hasher:
    """Argon2id, off the event loop and two at a time, which bounds its memory."""

    def __init__(self, memory_kib: int = 65536, passes: int = 3) -> None:
        self.memory_kib = memory_kib
        self.passes = passes
        self._argon2 = PasswordHasher(time_cost=passes, memory_cost=memory_kib, parallelism=1)
        self._threads = ThreadPoolExecutor(2, "argon2")

    async def hash(self, password: str) -> str:
        return await self._run(partial(self._argon2.hash, password))

    async def verify(self, stored: str | None, password: str) -> bool:
        if stored is None:
            await self.hash(secrets.token_hex())
            return False
        try:
            return await self._run(partial(self._argon2.verify, stored, password))
        except VerificationError:
            return False

    async def derive_key(self, password: str, salt: bytes, memory_kib: int, passes: int) -> bytes:
        return await self._run(
            partial(hash_secret_raw, password.encode(), salt, passes, memory_kib, 1, 32, Type.ID)
        )

    async def _run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
